package model

import "saltstrap/internal/pki"

// MasterFacts is what was read from a master when it was opened.
type MasterFacts struct {
	// Version is a release such as "3008.6", or empty when unknown.
	Version string `json:"version"`
	// PublicKey is what minions see: master.pub, or cluster.pub in a cluster.
	PublicKey pki.PublicKey `json:"public_key"`
	// SignKey is master_sign.pub when the master signs its key.
	SignKey pki.PublicKey `json:"sign_key,omitempty"`
	// Cluster is the cluster_id. Peers with one id and key share their minion keys.
	Cluster     string `json:"cluster,omitempty"`
	PublishPort int    `json:"publish_port"`
	// Store is the same for two addresses that lead to one key directory. It may be empty.
	Store string `json:"store,omitempty"`
	// Stopped is true when salt-master was not running. Its keys can still be changed.
	Stopped bool `json:"stopped,omitempty"`
	// AESRotationOwed is true when an earlier run revoked a key and did not call RotateAES.
	AESRotationOwed bool `json:"rotation_owed,omitempty"`
	// KeyChanging is true while a run or the master's own task may yet restart masters with another key.
	KeyChanging bool `json:"-"`
	// Rotating is true while the master's own key pair is being replaced, and FormerKeys holds those that were.
	Rotating   bool            `json:"-"`
	FormerKeys []pki.PublicKey `json:"-"`

	// KeepsHistory is true when the master logs each change of a key, and remembers revocations.
	KeepsHistory bool `json:"keeps_history,omitempty"`
	// IndexStale is true when its history has lines that its index lacks, which slows each lookup.
	IndexStale bool `json:"index_stale,omitempty"`
	// Bans holds what saltstrap revoke has left there, oldest first.
	Bans []Revocation `json:"bans,omitempty"`

	// The settings that a minion must match, with Salt's defaults. They are zero when unknown.

	Transport string `json:"transport,omitempty"`
	HashType  string `json:"hash_type,omitempty"`
	// SigningAlgorithm is publish_signing_algorithm. Minions choose the other algorithms.
	SigningAlgorithm string `json:"signing_algorithm,omitempty"`
	// FIPS is set by fips_mode or the kernel. It rules out the minion's default, SHA-1 algorithms.
	FIPS               bool `json:"fips,omitempty"`
	MinimumAuthVersion int  `json:"minimum_auth_version,omitempty"`
	// AESRotationOff is rotate_aes_key: False.
	AESRotationOff bool `json:"rotation_off,omitempty"`

	// Way is how this run reaches the master. Ask the methods in master_abilities.go what that allows.
	Way Way `json:"-"`
}

// SharesKeysWith reports whether two masters are known to read the same minion keys:
// one machine under two addresses, or peers in a cluster.
func (i MasterFacts) SharesKeysWith(other MasterFacts) bool {
	sameCluster := i.Cluster != "" && i.Cluster == other.Cluster && i.PublicKey == other.PublicKey
	return sameCluster || i.Store != "" && i.Store == other.Store
}

// MasterView is one master machine as it concerns one host.
type MasterView struct {
	// Address is the minion.master entry. Name differs from it only behind a VIP.
	Address, Name string
	// Down is why the machine could not be read. The rest is then unset.
	Down  error
	Info  MasterFacts
	Entry pki.Entry
	// SharedWith is another id for which this machine accepts the host's key.
	SharedWith string
	// Memory is what the machine remembers of the host's key.
	Memory KeyMemory
}

// Witness is what the machine knows about the key for which the view was taken.
func (v MasterView) Witness(key pki.PublicKey) Witness {
	return Witness{Name: v.Name, Memory: v.Memory, Accepts: v.Entry.Accepted == key || v.SharedWith != ""}
}
