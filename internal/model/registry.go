package model

// Registry is saltstrap.registry. Exactly one field is set.
type Registry struct {
	Etcd    *Etcd
	MongoDB *MongoDB
}

// Etcd locates a registry in an etcd cluster.
type Etcd struct {
	Endpoints []string
	// Prefix is empty for "/saltstrap".
	Prefix   string
	TLS      TLS
	Username string
	Password Secret
}

// MongoDB locates a registry in a field of an inventory collection.
type MongoDB struct {
	URI                  Secret
	Database, Collection string
	// IDField holds the minion id and Field our record. Empty means "_id" and "saltstrap".
	IDField, Field string
	TLS            TLS
}

// TLS holds paths to PEM files. Key may be empty when Cert's file holds both.
type TLS struct{ CA, Cert, Key string }
