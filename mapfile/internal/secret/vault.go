package secret

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/vault/api"

	"saltstrap/internal/saltyaml"
)

// Vault reads the KV engines of HashiCorp Vault, with the keys of Salt's vault driver.
type Vault struct {
	VaultLogin

	connected sync.Once
	client    *api.Client
	// broken is what went wrong with the server or the login, and would again for every secret.
	broken  atomic.Pointer[Failure]
	secrets cache[map[string]any]

	mu     sync.Mutex
	mounts []mount
}

// mount is a secrets engine. Its path ends in a slash.
type mount struct {
	path      string
	versioned bool
}

func splitKey(key string) (path, field string) {
	if path, field, ok := strings.Cut(key, "?"); ok {
		return strings.Trim(path, "/"), field
	}
	i := strings.LastIndexByte(key, '/')
	return strings.Trim(key[:max(i, 0)], "/"), key[i+1:]
}

// Check wants PATH/FIELD or PATH?FIELD.
func (v *Vault) Check(key string) *Failure {
	if path, field := splitKey(key); path == "" || field == "" {
		return &Failure{"it lacks a path or a field", "write sdb://PROFILE/MOUNT/PATH/FIELD"}
	}
	return nil
}

// Get gives one field of a secret. As in Salt, a key that is itself the path of a secret gives all its fields.
func (v *Vault) Get(ctx context.Context, key string) (*saltyaml.Node, *Failure) {
	path, field := splitKey(key)
	fields, failed := v.secret(ctx, path)
	if failed == nil && fields == nil && !strings.Contains(key, "?") {
		if fields, _ = v.secret(ctx, path+"/"+field); fields != nil {
			return FromJSON(fields), nil
		}
		// A policy may well cover the path alone, and then it is the missing secret that matters.
		failed = v.broken.Load()
	}
	switch {
	case failed != nil:
		return nil, failed
	case fields == nil:
		return nil, &Failure{"Vault has no secret at " + path, "it may have been deleted; the last part of the address is the field"}
	case fields[field] == nil:
		return nil, &Failure{"the secret at " + path + " has no field " + strconv.Quote(field), "vault kv get shows its fields"}
	default:
		return FromJSON(fields[field]), nil
	}
}

// secret gives nil if there is none at path.
func (v *Vault) secret(ctx context.Context, path string) (map[string]any, *Failure) {
	return v.secrets.get(path, func() (map[string]any, *Failure) {
		v.connected.Do(func() { v.broken.Store(v.connect(ctx)) })
		engine, failed := v.mountOf(ctx, path)
		name := strings.TrimPrefix(path+"/", engine.path)
		if failed != nil || name == "" {
			return nil, failed
		}
		if !engine.versioned {
			return v.read(ctx, path, path)
		}
		// Salt takes the path of the HTTP API as well.
		answer, failed := v.read(ctx, engine.path+"data/"+strings.TrimSuffix(strings.TrimPrefix(name, "data/"), "/"), path)
		fields, _ := answer["data"].(map[string]any)
		return fields, failed
	})
}

// mountOf asks once for each engine, in the way that the vault program does.
func (v *Vault) mountOf(ctx context.Context, path string) (mount, *Failure) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if i := slices.IndexFunc(v.mounts, func(m mount) bool { return strings.HasPrefix(path+"/", m.path) }); i >= 0 {
		return v.mounts[i], nil
	}
	answer, failed := v.read(ctx, "sys/internal/ui/mounts/"+path, path)
	options, _ := answer["options"].(map[string]any)
	at, _ := answer["path"].(string)
	// In a namespace, Vault may put that before the mount, though the path is relative to it.
	for at != "" && !strings.HasPrefix(path+"/", at) {
		_, at, _ = strings.Cut(at, "/")
	}
	engine := mount{at, options["version"] == "2"}
	if at != "" {
		v.mounts = append(v.mounts, engine)
	}
	return engine, failed
}

// read gives nil for what does not exist. shown is the path as the user wrote it.
func (v *Vault) read(ctx context.Context, path, shown string) (map[string]any, *Failure) {
	if broken := v.broken.Load(); broken != nil {
		return nil, broken
	}
	answer, err := v.client.Logical().ReadWithContext(ctx, path)
	switch status, _ := refusal(err); {
	case err == nil:
		return cmp.Or(answer, &api.Secret{}).Data, nil
	case status == http.StatusForbidden && !v.tokenIsDead(ctx, err):
		return nil, &Failure{"Vault denies reading " + shown,
			"check the name of the mount, and with vault token lookup that the token is valid and has the policy"}
	case status == http.StatusForbidden:
		v.broken.CompareAndSwap(nil, &Failure{"the Vault token has expired, or is not valid", "run vault login, or renew " + v.tokenFrom})
	case status > 0 && status < http.StatusInternalServerError && status != http.StatusTooManyRequests:
		return nil, describe(err)
	default:
		v.broken.CompareAndSwap(nil, describe(err))
	}
	return nil, v.broken.Load()
}
