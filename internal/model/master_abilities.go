package model

// Way is how a master is reached. What saltstrap can do there depends on it.
type Way int

// The ways. A root shell can do everything.
const (
	RootShell Way = iota
	SaltAPI
	Fed
)

// AcceptsOnlyPending reports whether the master can accept or reject only a key that it already holds.
func (i MasterFacts) AcceptsOnlyPending() bool { return i.Way == SaltAPI }

// ShowsSettings reports whether its version, settings and signing key can be read.
func (i MasterFacts) ShowsSettings() bool { return i.Way != SaltAPI }

// ReadsKeysSingly reports whether asking about one key costs less than reading all.
func (i MasterFacts) ReadsKeysSingly() bool { return i.Way != SaltAPI }

// BatchesPings reports whether each request is so costly that one should ping all hosts.
func (i MasterFacts) BatchesPings() bool { return i.Way == SaltAPI }

// RotatesAESItself reports whether Salt asks for the AES rotation as it deletes or rejects a key.
func (i MasterFacts) RotatesAESItself() bool { return i.Way == SaltAPI }

// DatesKeys reports whether it can tell when a key was stored.
func (i MasterFacts) DatesKeys() bool { return i.Way != SaltAPI }

// RunsJobs reports whether it runs other Salt functions than test.ping.
func (i MasterFacts) RunsJobs() bool { return i.Way != Fed }
