package secret

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/hashicorp/vault/api"

	"saltstrap/mapfile/internal/source"
)

// VaultLogin is Salt's vault setting. What it leaves empty comes from the VAULT_* variables and ~/.vault-token.
type VaultLogin struct {
	URL, Namespace string
	// TLS is nil unless verify is set.
	TLS   *api.TLSConfig
	Token string
	// AppRole is used instead of any token, if it is not nil.
	AppRole *AppRole

	// tokenFrom names the token's source, for a hint.
	tokenFrom string
}

// AppRole is a login at Vault's approle method. SecretID may be empty.
type AppRole struct{ Mount, RoleID, SecretID string }

func (v *Vault) connect(ctx context.Context) *Failure {
	// The client's own default is a port on this machine, where anybody could be waiting for the token.
	if v.URL+os.Getenv(api.EnvVaultAddress)+os.Getenv(api.EnvVaultAgentAddr) == "" {
		return &Failure{"Vault's address is not set",
			"export VAULT_ADDR, or set vault.server.url in the cloud file; under sudo, use sudo --preserve-env"}
	}
	var err error
	if v.client, err = v.newClient(); err != nil {
		return &Failure{"Vault's settings cannot be used: " + withoutURL(err).Error(), "check the vault setting and the VAULT_* variables"}
	}
	if v.AppRole != nil {
		return v.logIn(ctx)
	}
	token, from := v.Token, "vault.auth.token"
	if token == "" {
		token, from = v.client.Token(), api.EnvVaultToken
	}
	if token == "" {
		from = "~/.vault-token"
		// An agent adds a token of its own.
		if token, err = source.Read(source.Home(from)); err != nil && os.Getenv(api.EnvVaultAgentAddr) == "" {
			return &Failure{"there is no Vault token: cannot read " + from + ": " + source.Cause(err),
				"run vault login, export VAULT_TOKEN, or set vault.auth in the cloud file"}
		}
	}
	v.client.SetToken(strings.TrimSpace(token))
	v.tokenFrom = from
	return nil
}

func (l VaultLogin) newClient() (*api.Client, error) {
	config := api.DefaultConfig()
	if config.Error != nil {
		return nil, config.Error
	}
	if l.URL != "" {
		config.Address, config.AgentAddress = l.URL, ""
	}
	if l.TLS != nil {
		if err := config.ConfigureTLS(l.TLS); err != nil {
			return nil, err
		}
		// ConfigureTLS never takes back what VAULT_SKIP_VERIFY has set.
		config.HttpClient.Transport.(*http.Transport).TLSClientConfig.InsecureSkipVerify = l.TLS.Insecure
	}
	client, err := api.NewClient(config)
	if err != nil {
		return nil, err
	}
	if l.Namespace != "" {
		client.SetNamespace(l.Namespace)
	}
	// VAULT_WRAP_TTL would turn each answer into a token for it.
	client.SetWrappingLookupFunc(func(_, _ string) string { return "" })
	return client, nil
}

func (v *Vault) logIn(ctx context.Context) *Failure {
	v.client.ClearToken()
	answer, err := v.client.Logical().WriteWithContext(ctx, "auth/"+strings.Trim(cmp.Or(v.AppRole.Mount, "approle"), "/")+"/login",
		map[string]any{"role_id": v.AppRole.RoleID, "secret_id": v.AppRole.SecretID})
	switch status, _ := refusal(err); {
	case err != nil && status/100 != 4:
		return describe(err)
	// Vault's own words may repeat the secret_id.
	case answer == nil || answer.Auth == nil:
		return &Failure{"Vault refuses the AppRole login",
			"check role_id, secret_id and approle_mount; a secret_id expires, and can be used up"}
	}
	v.client.SetToken(answer.Auth.ClientToken)
	v.tokenFrom = "the role's token_ttl and token_num_uses"
	return nil
}

// Close revokes the token of an AppRole login. One that cannot be revoked expires by itself.
func (v *Vault) Close(ctx context.Context) {
	if v.AppRole != nil && v.client != nil && v.broken.Load() == nil {
		_ = v.client.Auth().Token().RevokeSelfWithContext(ctx, "")
	}
}

// tokenIsDead tells an expired token from one that lacks a policy. Some paths give the same answer to both.
func (v *Vault) tokenIsDead(ctx context.Context, denial error) bool {
	if _, said := refusal(denial); strings.Contains(said, "invalid token") {
		return true
	}
	_, err := v.client.Auth().Token().LookupSelfWithContext(ctx)
	_, said := refusal(err)
	return strings.Contains(said, "invalid token")
}

// refusal gives the status and the words of Vault's answer, or 0 if err is none.
func refusal(err error) (status int, said string) {
	answer, ok := errors.AsType[*api.ResponseError](err)
	if !ok {
		return 0, ""
	}
	if answer.RawError { // A proxy's page may repeat the request, with its token.
		return answer.StatusCode, ""
	}
	return answer.StatusCode, strings.Join(strings.Fields(strings.Join(answer.Errors, "; ")), " ")
}

func describe(err error) *Failure {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch status, said := refusal(err); {
	case strings.Contains(said, "Vault is sealed"):
		return &Failure{"Vault is sealed", "unseal it with vault operator unseal"}
	case status > 0:
		return &Failure{Cause: strings.TrimSuffix(fmt.Sprintf("Vault answers with status %d: %s", status, said), ": ")}
	case untrusted:
		return &Failure{"Vault's certificate is not trusted: " + withoutURL(err).Error(),
			"name its CA in VAULT_CACERT or vault.server.verify"}
	default:
		return &Failure{"no answer from Vault: " + withoutURL(err).Error(), "check VAULT_ADDR or vault.server.url"}
	}
}

// withoutURL drops the address, which may hold a login.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
