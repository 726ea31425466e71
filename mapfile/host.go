package mapfile

import "saltstrap/internal/model"

type (
	// Host is one machine with every layer of settings resolved.
	Host = model.Host
	// Login says how to reach a machine and become root on it.
	Login = model.Login
	// Install says which Salt a host gets, and from where.
	Install = model.Install
	// Script is a user's own deploy script, already rendered.
	Script = model.Script
	// Hooks run once, on enrolment.
	Hooks = model.Hooks
	// File is one entry of file_map.
	File = model.File
	// Wake describes wake-on-LAN. It is off when MAC is empty.
	Wake = model.Wake
	// Secret is text that prints and marshals as a mask. Convert it to string to use it.
	Secret = model.Secret
)

// Fleet is everything that the operator's files and flags describe.
type Fleet struct {
	// Hosts is sorted by ID.
	Hosts []Host
	// Masters says how to reach each master named under saltstrap.masters.
	Masters map[string]Master
	// Registry is nil unless saltstrap.registry is set.
	Registry *Registry
	// Unmanaged holds the globs of saltstrap.unmanaged, and Skipped the names of listed hosts
	// that are not among Hosts, such as those of another cloud.
	Unmanaged, Skipped []string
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
	Secrets []Secret

	sources *sources
}

// Provider names one entry of the providers' files.
type Provider struct{ Alias, Driver string }

// Master says how to reach the machines behind one master address.
type Master struct {
	// Machines has one entry, or several behind a VIP. Host is always set.
	Machines []Login
	// FedByRegistry marks a master that runs "keys sync --watch" and needs no SSH.
	FedByRegistry bool
}

type (
	// Registry is saltstrap.registry. One of its two fields is set.
	Registry = model.Registry
	// Etcd says how to reach a registry in etcd.
	Etcd = model.Etcd
	// MongoDB says how to reach a registry in MongoDB.
	MongoDB = model.MongoDB
	// TLS holds the paths of PEM files.
	TLS = model.TLS
)

const mask = model.Mask
