package mapfile

import (
	"saltstrap/internal/model"
	"saltstrap/internal/pace"
	"saltstrap/mapfile/internal/inventory"
)

// Host is one machine with every layer of settings resolved.
type Host = model.Host

// Fleet is everything that the operator's files and flags describe.
type Fleet struct {
	// Hosts is sorted by ID.
	Hosts []Host
	// Masters says how to reach each master named under saltstrap.masters.
	Masters map[string]Master
	// Registry is nil unless saltstrap.registry is set.
	Registry *model.Registry
	// Unmanaged holds the globs of saltstrap.unmanaged, and Skipped the names of listed hosts
	// that are not among Hosts, such as those of another cloud.
	Unmanaged, Skipped []string
	// Pace holds saltstrap.batch, pause and max_failures.
	Pace pace.Pace
	// PoolSize is salt-cloud's pool_size, or 0.
	PoolSize int
	// Profiles gives the provider of each profile, and Providers the drivers of
	// each provider alias. Both include those of other drivers than saltify.
	Profiles  map[string]Provider
	Providers map[string][]string
	// QuerySelection is query.selection, the fields that salt-cloud -S lists.
	QuerySelection []string
	Warnings       []Problem
	// Secrets holds what came from Vault, gpg and commands, so that output can be masked.
	Secrets []model.Secret

	groups  inventory.Groups
	sources *sources
}

// DropSources frees the parsed files, which only Explain needs. They take 2 kB for each host.
func (f *Fleet) DropSources() { f.sources = nil }

// Provider names one entry of the providers' files.
type Provider struct{ Alias, Driver string }

// Master says how to reach the machines behind one master address.
type Master struct {
	// Machines has one entry, or several behind a VIP. Host is always set.
	Machines []model.Login
	// FedByRegistry marks a master that runs "keys sync --watch" and needs no SSH.
	FedByRegistry bool
}

const mask = model.Mask
