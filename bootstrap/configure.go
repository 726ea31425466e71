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

func (h *Host) configure(ctx context.Context, setup model.Setup) error {
	// Other users of Salt's libraries expect to read the configuration.
	mode := "644"
	if saltconf.MentionsSecret(setup.DropIn) {
		mode = "600"
	}
	// The planner has seen that it parses.
	h.config, _ = h.facts.Config.With(dropInFile, setup.DropIn).Resolve()
	return h.run(ctx, "write the configuration", script("configure"), map[string]string{
		"drop_in_mode": mode, "drop_in": setup.DropIn, "master_key": keyFile(setup.MasterKey), "sign_key": keyFile(setup.SignKey),
	})
}

func keyFile(key pki.PublicKey) string {
	if key == "" {
		return ""
	}
	return string(key.File())
}
