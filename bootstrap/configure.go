package bootstrap

import (
	"context"
	"strconv"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/saltconf"
)

// MakeKey has the host's openssl make a key pair, and stores it nowhere.
func (h *Host) MakeKey(ctx context.Context, bits int) (pki.Pair, error) {
	result, err := h.shell.Run(ctx, posixsh.Command{
		Name: "make a key", Script: `openssl genrsa "$bits" 2>/dev/null`, Vars: map[string]string{"bits": strconv.Itoa(bits)}, Private: true,
	})
	if err != nil {
		return pki.Pair{}, err
	}
	pair, err := pki.ParsePair([]byte(result.Stdout))
	if err != nil || pair.Public.Bits() != bits {
		return pki.Pair{}, fault.Script(fault.HostFailed, "make a key", "openssl gave no RSA key of that size")
	}
	return pair, nil
}

// StageKey stores a key pair beside the one in use, where no minion reads it.
func (h *Host) StageKey(ctx context.Context, pair pki.Pair) error { return h.putKey(ctx, pair, false) }

// StoreKey makes a key pair the minion's. The minion must be stopped and blocked.
func (h *Host) StoreKey(ctx context.Context, pair pki.Pair) error { return h.putKey(ctx, pair, true) }

func (h *Host) putKey(ctx context.Context, pair pki.Pair, swap bool) error {
	return h.do(ctx, "store the key", script("key"), map[string]string{
		"pki_dir": h.pkiDir, "private": string(pair.Private), "public": keyFile(pair.Public), "swap": flag(swap),
	})
}

// MendPublicKey rewrites minion.pub.
func (h *Host) MendPublicKey(ctx context.Context, key pki.PublicKey) error {
	return h.do(ctx, "rebuild minion.pub", `put "$pki_dir/minion.pub" 644 "$public"`, map[string]string{"pki_dir": h.pkiDir, "public": keyFile(key)})
}

// Configure writes or removes our drop-in and the trusted master keys.
func (h *Host) Configure(ctx context.Context, setup model.Setup) error {
	// Other users of Salt's libraries expect to read the configuration.
	mode := "644"
	if saltconf.MentionsSecret(setup.DropIn) {
		mode = "600"
	}
	return h.do(ctx, "write the configuration", script("configure"), map[string]string{
		"drop_in_file": model.DropInFile, "drop_in_mode": mode, "drop_in": setup.DropIn,
		"pki_dir": h.pkiDir, "master_key": keyFile(setup.MasterKey), "sign_key": keyFile(setup.SignKey),
	})
}

// Clean removes the minion's keys and our configuration.
func (h *Host) Clean(ctx context.Context) error {
	return h.do(ctx, "remove keys and configuration", script("clean"), map[string]string{"pki_dir": h.pkiDir, "drop_in_file": model.DropInFile})
}

func keyFile(key pki.PublicKey) string {
	if key == "" {
		return ""
	}
	return string(key.File())
}
