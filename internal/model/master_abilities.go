package model

// What saltstrap can do with a master depends on the way to it. A root shell can do everything.

// AcceptsOnlyPending reports whether the master can accept or reject only a key that it already holds.
func (i MasterFacts) AcceptsOnlyPending() bool { return i.NoPreseed }

// ShowsSettings reports whether its version, settings and signing key can be read.
func (i MasterFacts) ShowsSettings() bool { return !i.NoPreseed }

// ReadsKeysSingly reports whether asking about one key costs less than reading all.
func (i MasterFacts) ReadsKeysSingly() bool { return !i.NoPreseed }

// BatchesPings reports whether each request is so costly that one should ping all hosts.
func (i MasterFacts) BatchesPings() bool { return i.NoPreseed }

// RotatesAESItself reports whether Salt asks for the AES rotation as it deletes or rejects a key.
func (i MasterFacts) RotatesAESItself() bool { return i.NoPreseed }
