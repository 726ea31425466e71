package bootstrap

import (
	"context"
	_ "embed"
	"path"
	"strconv"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/filedump"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
)

//go:embed scripts/make_key.py
var makeKeyProgram string

// makeKeyTimeout allows for a big key on a small machine.
const makeKeyTimeout = 15 * time.Minute

// MakeKey has the host make a key pair, and returns the public half. The private one never leaves the host.
func (h *Host) MakeKey(ctx context.Context, do op.MakeKey) (pki.PublicKey, error) {
	const task = "make a key with openssl or Salt's Python"
	text := filedump.Functions + script("key") + `make_key; stage_key; echo "$pki_dir/minion.pub.next" | dump_listed`
	if !do.StageOnly {
		text += "; swap_key"
	}
	dump, err := h.change(ctx, posixsh.Command{
		Name: task, Script: text, Timeout: makeKeyTimeout, Vars: map[string]string{"bits": strconv.Itoa(do.Bits), "make_key_py": makeKeyProgram},
	})
	if err != nil {
		return "", err
	}
	public := pki.Clean(dump.Files[path.Join(h.keys.pkiDir, "minion.pub.next")])
	if public.Bits() != do.Bits {
		return "", fault.Script(fault.HostFailed, task, "it gave no RSA key of "+strconv.Itoa(do.Bits)+" bits")
	}
	return public, nil
}

func (h *Host) storeKey(ctx context.Context, do op.StoreKey) error {
	text := script("key") + "stage_key"
	if !do.StageOnly {
		text += "; swap_key"
	}
	return h.run(ctx, "store the key", text, map[string]string{"private": string(do.Pair.Private), "public": keyFile(do.Pair.Public)})
}

func keyFile(key pki.PublicKey) string {
	if key == "" {
		return ""
	}
	return string(key.File())
}
