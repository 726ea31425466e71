package mapfile

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltstrap/internal/model"
	"saltstrap/internal/testbed/vaulttest"
)

// withoutVaultLogin hides the Vault of whoever runs the tests.
func withoutVaultLogin(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "VAULT_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("VAULT_MAX_RETRIES", "0")
}

// inVault is oneHost with the sdb profiles v and env, and more lines for the cloud file.
func inVault(settings, cloud string) files {
	f := oneHost(settings)
	f["cloud"] += "\nv: {driver: vault}\nenv: {driver: env}\n" + cloud
	return f
}

const vaultPassword = "password: sdb://v/secret/hosts/web/pw"

func TestVault(t *testing.T) {
	withoutVaultLogin(t)
	server := vaulttest.Start(t)
	server.Put("hosts/web", `{"pw": "outdated"}`)
	server.Put("hosts/web", `{"pw": "hunter2", "port": 2200, "pin": "0123", "on": true, "list": ["a", 1]}`)
	server.Write("old/hosts/web", `{"pw": "hunter2-old", "a/b": "slash"}`)
	server.Policy("hosts", "secret/data/hosts/*")
	t.Setenv("VAULT_ADDR", server.URL)
	t.Setenv("VAULT_CACERT", server.CA)
	t.Setenv("VAULT_TOKEN", server.Root.Token())

	for _, part := range []struct {
		name string
		test func(*testing.T, *vaulttest.Server)
	}{
		{"keys", vaultKeys}, {"each secret is read once", vaultReads}, {"logins", vaultLogins},
		{"AppRole", vaultAppRole}, {"failures", vaultFailures}, {"sealed", vaultSealed},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(t, server) })
	}
}

func vaultKeys(t *testing.T, _ *vaulttest.Server) {
	t.Setenv("VAULT_WRAP_TTL", "1m")
	fleet := inVault(vaultPassword+`
sudo_password: sdb://v/old/hosts/web/pw
ssh_port: sdb://v/secret/hosts/web?port
key_passphrase: sdb://v/secret/data/hosts/web/pw
grains: {all: sdb://v/secret/hosts/web, odd: 'sdb://v/old/hosts/web?a/b'}`, "").load(t, Options{})
	h := fleet.Hosts[0]
	same(t, h.Login, model.Login{Host: "web", Port: 2200, Password: secret, SudoPassword: secret + "-old", Passphrase: secret})
	sameYAML(t, h.Grains, `{all: {list: [a, 1], "on": true, pin: "0123", port: 2200, pw: hunter2}, odd: slash}`)
	same(t, h.FromSDB, []string{"grains.all", "grains.odd"})
	same(t, fleet.Secrets, []model.Secret{secret, secret + "-old"})
	same(t, len(fleet.Warnings), 0)
	if shown := fmt.Sprint(must(fleet.Explain("web"))(t)); strings.Contains(shown, secret) ||
		!strings.Contains(shown, "sdb://v/old/hosts/web/pw") {
		t.Error(shown)
	}

	f := inVault("grains: {db: {own: 1}, other: sdb://v/old/hosts/web}", "")
	f["cloud.profiles"] = "g: {provider: s, grains: {db: &db sdb://v/old/hosts/web, other: {own: 2}}, minion: {db: *db}}"
	sameYAML(t, f.withProfile().host(t).Grains, `{db: {own: 1}, other: {a/b: slash, pw: hunter2-old}}`)
}

func vaultReads(t *testing.T, server *vaulttest.Server) {
	token := server.Token(`{"policies": ["hosts"], "num_uses": 100}`)
	t.Setenv("VAULT_TOKEN", token)
	uses := func(hosts int) string {
		f := inVault("", "")
		f["map"] = fmt.Sprintf("g:\n{%% for i in range(%d) %%}\n- h{{ i }}: {%s, ssh_port: sdb://v/secret/hosts/web/port}\n{%% endfor %%}",
			hosts, vaultPassword)
		same(t, f.load(t, Options{}).Hosts[hosts-1].Login.Password, secret)
		return fmt.Sprint(must(server.Root.Auth().Token().Lookup(token))(t).Data["num_uses"])
	}
	same(t, uses(1), "99")
	same(t, uses(40), "98")
}

func vaultLogins(t *testing.T, server *vaulttest.Server) {
	token := server.Token(`{"policies": ["hosts"], "no_default_policy": true}`)
	t.Setenv("VAULT_TOKEN", "")
	inVault(vaultPassword, "").refused(t, Options{}, "there is no Vault token: cannot read ~/.vault-token")
	t.Setenv("HOME", t.TempDir())
	same(t, os.WriteFile(filepath.Join(os.Getenv("HOME"), ".vault-token"), []byte(token+"\n"), 0o600), nil)
	same(t, inVault(vaultPassword, "").host(t).Login.Password, secret)

	t.Setenv("VAULT_CACERT", "")
	inVault(vaultPassword, "").refused(t, Options{}, "Vault's certificate is not trusted")
	t.Setenv("VAULT_SKIP_VERIFY", "true")
	same(t, inVault(vaultPassword, "").host(t).Login.Password, secret)
	inVault(vaultPassword, "vault: {server: {verify: true}}").refused(t, Options{}, "Vault's certificate is not trusted")
	t.Setenv("VAULT_SKIP_VERIFY", "")
	t.Setenv("VAULT_ADDR", "")
	inVault(vaultPassword, "").refused(t, Options{}, "Vault's address is not set")

	t.Setenv("VAULT_TOKEN", "loses-to-the-files")
	t.Setenv("OURS", token)
	fill := strings.NewReplacer("URL", server.URL, "PATH", server.CA, "PEM", fmt.Sprintf("%q", must(os.ReadFile(server.CA))(t)), "TOKEN",
		token)
	for _, cloud := range []string{
		"vault: {server: {url: 'URL', verify: PATH}, auth: {method: token, token: sdb://env/OURS}}",
		"vault: {url: 'URL', verify: PEM, auth: {token: TOKEN}, policies: [saltstack/minions]}",
		"vault: {url: 'URL', verify: false, auth: {token: sdb://echo/TOKEN}}\necho: {driver: command, command: [echo]}",
	} {
		fleet := inVault(vaultPassword, fill.Replace(cloud)).load(t, Options{})
		same(t, fleet.Hosts[0].Login.Password, secret)
		same(t, len(fleet.Warnings), 0)
	}
	own := fill.Replace("vault: {auth: {token: other}}\nown: {driver: vault, server: {url: 'URL', verify: PATH}, auth: {token: TOKEN}}")
	same(t, inVault("password: sdb://own/secret/hosts/web/pw", own).host(t).Login.Password, secret)
}

func vaultAppRole(t *testing.T, server *vaulttest.Server) {
	server.Write("sys/auth/machines", `{"type": "approle"}`)
	server.Write("auth/machines/role/ci", `{"token_policies": ["hosts"], "secret_id_num_uses": 1, "role_id": "ci-role"}`)
	server.Write("auth/machines/role/ci/custom-secret-id", `{"secret_id": "hunter2-id"}`)
	tokens := func() int {
		listed, _ := must(server.Root.Logical().List("auth/token/accessors"))(t).Data["keys"].([]any)
		return len(listed)
	}
	before := tokens()
	server.Put("hosts/jump", `{"name": "jump.lan"}`)
	t.Setenv("SECRET_ID", "hunter2-id")
	// The gateway's password is found to matter only once its address is known, which takes a second round.
	f := inVault("ssh_gateway: sdb://v/secret/hosts/jump/name\nssh_gateway_password: sdb://v/secret/hosts/web/pw",
		"vault: {auth: {method: approle, approle_mount: machines, role_id: ci-role, secret_id: sdb://env/SECRET_ID}}")
	same(t, f.host(t).Login.Gateway, &model.Login{Host: "jump.lan", Password: secret})
	server.Await("the login's token is revoked", func() bool { return tokens() == before })
	f.refused(t, Options{}, "Vault refuses the AppRole login")
}

func vaultFailures(t *testing.T, server *vaulttest.Server) {
	server.Put("hosts/gone", `{"pw": "hunter2"}`)
	must(server.Root.Logical().Delete("secret/data/hosts/gone"))(t)
	server.Put("other", `{"pw": "hunter2"}`)
	t.Setenv("VAULT_TOKEN", server.Token(`{"policies": ["hosts"]}`))
	for key, want := range map[string]string{
		"secret/hosts/web/nope": `the secret at secret/hosts/web has no field "nope"`,
		"secret/hosts/db/pw":    "Vault has no secret at secret/hosts/db",
		"secret/hosts/gone/pw":  "Vault has no secret at secret/hosts/gone",
		"secret/other/pw":       "Vault denies reading secret/other",
		"nomount/web/pw":        "Vault denies reading nomount/web",
	} {
		inVault("password: sdb://v/"+key, "").refused(t, Options{}, "map:3:15: cannot fetch sdb://v/"+key+": "+want)
	}
	inVault("key_filename: sdb://v/secret/hosts/web/pw", "").refused(t, Options{}, "cannot read key_filename ***")
	for _, token := range []string{server.ExpiredToken(), secret} {
		t.Setenv("VAULT_TOKEN", token)
		inVault(vaultPassword, "").refused(t, Options{},
			"the Vault token has expired, or is not valid (run vault login, or renew VAULT_TOKEN)")
	}
}

func vaultSealed(t *testing.T, server *vaulttest.Server) {
	server.Seal()
	f := inVault(vaultPassword+"\nsudo_password: sdb://v/old/a/b\nkey_passphrase: sdb://v/old/c/d", "")
	got, _ := f.outcome(t, Options{})
	same(t, got, "map:3:15: cannot fetch sdb://v/secret/hosts/web/pw and 2 more: Vault is sealed (unseal it with vault operator unseal)\n")
	got, _ = f.outcome(t, Options{Lenient: true})
	same(t, got, "")
}

func TestSomethingElseAtVaultsAddress(t *testing.T) {
	withoutVaultLogin(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprint(r.Header), http.StatusBadGateway)
	}))
	defer proxy.Close()
	t.Setenv("VAULT_ADDR", proxy.URL)
	t.Setenv("VAULT_TOKEN", secret)
	inVault(vaultPassword, "").refused(t, Options{}, "Vault answers with status 502")

	t.Setenv("VAULT_ADDR", "unix://"+filepath.Join(t.TempDir(), "gone"))
	inVault(vaultPassword, "").refused(t, Options{}, "no answer from Vault: ")
}

// Only Vault Enterprise has namespaces, so a small server gives its answers.
func TestVaultNamesTheNamespaceBeforeTheMount(t *testing.T) {
	withoutVaultLogin(t)
	answers := map[string]string{
		"/v1/sys/internal/ui/mounts/secret/hosts/web": `{"data": {"path": "org/team/secret/", "options": {"version": "2"}}}`,
		"/v1/secret/data/hosts/web":                   `{"data": {"data": {"pw": "` + secret + `"}}}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answers[r.URL.Path] == "" || r.Header.Get("X-Vault-Namespace") != "org/team" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		_, _ = fmt.Fprint(w, answers[r.URL.Path])
	}))
	defer server.Close()
	cloud := "vault: {server: {url: '" + server.URL + "', namespace: org/team}, auth: {token: t}}"
	same(t, inVault(vaultPassword, cloud).host(t).Login.Password, secret)
}

func TestVaultMistakesNeedNoServer(t *testing.T) {
	withoutVaultLogin(t)
	for cloud, want := range map[string]string{
		"vault: {auth: {method: wrapped_token}}": "cloud:4:24: vault.auth.method must be token or approle",
		"vault: {auth: {method: approle}}":       "needs role_id",
		"vault: {server: 'https://vault'}":       "must be mappings",
		"vault: {url: [a]}":                      "url must be text",
	} {
		inVault(vaultPassword, cloud).refused(t, Options{Lenient: true}, want)
	}
	inVault("password: sdb://v/pw", "").refused(t, Options{Lenient: true}, "it lacks a path or a field")
	inVault(vaultPassword, "vault: {auth: {token: sdb://v/a/b}}").refused(t, Options{}, "it is needed to reach the place where it is kept")

	unset := inVault(vaultPassword, "vault: {auth: {token: sdb://env/UNSET}}")
	unset.load(t, Options{Lenient: true})
	unset.refused(t, Options{}, `vault.auth.token: environment variable "UNSET" is not set`)
}
