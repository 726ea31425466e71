package testbed

import "strings"

// The users of salt-api, whose password is Password. APIUser has the least permissions
// that docs/multi-master.md gives, and APIReader can change no key.
const (
	APIUser   = "ops"
	APIReader = "reader"
)

const apiConfig = `
netapi_enable_clients: [wheel, local, runner]
rest_cherrypy: {port: 8000, ssl_crt: /etc/salt/api.pem, ssl_key: /etc/salt/api.pem, thread_pool: 10}
external_auth:
  file:
    ^filename: /etc/salt/api-users
    ops:
      - test.*
      - '@wheel': [key.print, key.master_key_str, key.accept_dict, key.reject_dict, key.delete_dict]
      - '@runner': [event.send]
    reader:
      - '@wheel': [key.print, key.master_key_str]
`

// SaltAPI installs and configures salt-api on a master, with eauth "file". StartAPI starts it.
func SaltAPI() Option {
	return func(s *settings) {
		SaltInstalled("salt-api")(s)
		MasterConfig(apiConfig)(s)
	}
}

// StartAPI takes a local file with a certificate and its key, and returns the URL once salt-api listens.
func (m *Master) StartAPI(bundle string) string {
	m.bed.t.Helper()
	m.Upload(bundle, "/etc/salt/api.pem")
	m.WriteFile("/etc/salt/api-users", APIUser+":"+Password+"\n"+APIReader+":"+Password+"\n", 0o644)
	m.Run("chmod 644 /etc/salt/api.pem")
	m.launch("salt-api")
	m.AwaitAPI()
	return "https://" + m.Addr + ":8000"
}

// AwaitAPI returns once salt-api listens.
func (m *Master) AwaitAPI() {
	m.bed.t.Helper()
	m.bed.Eventually(m.Name+"'s salt-api listens", func() bool { return strings.Contains(m.Run("ss -Hltn"), ":8000 ") })
}

// StopAPI kills salt-api, which forgets its sessions.
func (m *Master) StopAPI() {
	m.bed.t.Helper()
	m.stopDaemon("salt-api")
}
