- name: a new minion on another transport
  masters: {m1: {}, m2: {transport: tcp}}
  refusal: transport-mismatch

- name: a running minion on another transport is left to its ping
  host: &running {Journal: {id: a, masters: [m1, m2]}, Version: '3007.8', PID: 5, Enabled: true, Key: K4, MasterKey: K1}
  drop_in: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K4}, m2: {accepted: K4, transport: tcp}}
  notes: ["master m2 has transport: tcp, and the minion zeromq"]

- name: the same transport
  host: *running
  drop_in: "id: a\nmaster: [m1, m2]\n"
  config: "transport: tcp\n"
  masters: {m1: {accepted: K4, transport: tcp}, m2: {accepted: K4, transport: tcp}}

- name: a silent minion with SHA-1 under a master in FIPS mode
  host: *running
  silent: true
  drop_in: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K4, fips: true}, m2: {accepted: K4}}
  steps: ["restart: restart the minion, which does not answer", "ping: ping from m1, m2"]
  notes:
    - "master m1 is in FIPS mode, which rules out the minion's SHA-1 algorithms; set encryption_algorithm: OAEP-SHA224 and signing_algorithm: PKCS1v15-SHA224 under minion"

- name: an MD5 master_finger
  want: {Host: {Minion: {master_finger: &md5 "ed:1e:48:d7:c7:d1:5d:ca:8b:5c:d5:d0:25:58:11:48"}}}
  masters: {m1: {}, m2: {}}
  refusal: master-finger

- name: an MD5 master_finger with that hash_type
  want: {Host: {Minion: {master_finger: *md5}}}
  host: *running
  drop_in: "id: a\nmaster: [m1, m2]\nmaster_finger: 'ed:1e:48:d7:c7:d1:5d:ca:8b:5c:d5:d0:25:58:11:48'\n"
  config: "hash_type: md5\n"
  masters: {m1: {accepted: K4}, m2: {accepted: K4}}

- name: two daemons on a host in FIPS mode, with a delay at its start
  host: {<<: *running, Daemons: 2, FIPS: true}
  silent: true
  drop_in: "id: a\nmaster: [m1, m2]\n"
  config: "random_startup_delay: 900\n"
  masters: {m1: {accepted: K4}, m2: {accepted: K4}}
  steps: ["restart: end all salt-minion daemons, and start one", "ping: ping from m1, m2"]
  notes:
    - "the host is in FIPS mode, which rules out the minion's SHA-1 algorithms; set encryption_algorithm: OAEP-SHA224 and signing_algorithm: PKCS1v15-SHA224 under minion"
    - "random_startup_delay keeps the minion silent for up to 30m0s after its start; the run waits for that, unless --ping-timeout is given"

- name: a minion that is older than its Salt
  host: {<<: *running, Outdated: true}
  drop_in: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K4}, m2: {accepted: K4}}
  steps: ["restart: restart the minion", "ping: ping from m1, m2"]
