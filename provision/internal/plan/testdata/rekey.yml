- name: a minion of unknown id is not taken over
  want: {Rekey: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, Key: K3, MasterKey: K1}
  config: "master: m3\nminion_id_caching: false\n"
  masters: {m1: {}, m2: {}}
  refusal: wrong-machine

- name: one rotation a master a run
  want: {Rekey: true, OlderThan: 7776000000000000}
  now: '2000-04-10T00:00:10.024Z'
  host: {Journal: {id: a, key: fp-K9, masters: [m1, m2]}, Version: '3007.8', PID: 14, Enabled: true, CachedID: localhost, Key: K9, KeyDate: '2000-04-10T00:00:10Z', MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K9}, m2: {accepted: K9}}
  notes:
    - "its key is not old enough: it dates from 2000-04-10"

- name: rekey a reinstalled host
  want: {Rekey: true}
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "block: block minion starts"
    - "check-id: check that no other machine answers under this id"
    - "install"
    - "revoke: revoke the old key on m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "new-key: swap the new key in"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host (2)
  want: {Rekey: true}
  masters: {m1: {down: true}, m2: {down: true}}
  refusal: master-unreachable

- name: rekey a reinstalled host (3)
  want: {Rekey: true}
  host: {Journal: {id: a, key: fp-K5, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "stop: stop the minion and block its starts"
    - "check-id: check that no other machine answers under this id"
    - "revoke: revoke the old key on m1, m2; -accepted fp-K5 on m1; -accepted fp-K5 on m2"
    - "new-key: swap the new key in"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K5, key: fp-K5, masters: [m1, m2]}

- name: rekey a reinstalled host, cut off
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true}
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "block: block minion starts"
    - "check-id: check that no other machine answers under this id"
    - "revoke: revoke the old key on m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "new-key: swap the new key in"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off (2)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Blocked: true}
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "install"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off (3)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true}
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off (4)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off (5)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off (6)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off (7)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off (8)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Blocked: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "block: block minion starts"
    - "install"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off (9)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, PublicKeyWrong: true}
  masters: {m1: {}, m2: {}}
  steps:
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off, with a registry
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true}
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "block: block minion starts"
    - "check-id: check that no other machine answers under this id"
    - "revoke: revoke the old key on m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "new-key: swap the new key in"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off, with a registry (2)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true}
  masters: {m1: {}, m2: {}}
  record: {ID: a, Masters: [m1, m2], State: revoked}
  steps:
    - "block: block minion starts"
    - "new-key: make a key and store it on the host"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off, with a registry (3)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {}, m2: {}}
  record: {ID: a, Masters: [m1, m2], State: revoked}
  steps:
    - "record: record the key in the registry"
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off, with a registry (4)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {}, m2: {}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off, with a registry (5)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off, with a registry (6)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off, with a registry (7)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off, with a registry (8)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Blocked: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "block: block minion starts"
    - "install"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, cut off, with a registry (9)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, PublicKeyWrong: true}
  masters: {m1: {}, m2: {}}
  record: {ID: a, Masters: [m1, m2], State: revoked}
  steps:
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, with a registry
  want: {Rekey: true}
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "block: block minion starts"
    - "check-id: check that no other machine answers under this id"
    - "install"
    - "revoke: revoke the old key on m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "new-key: swap the new key in"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, with a registry (2)
  want: {Rekey: true}
  host: {Journal: {id: a, key: fp-K5, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "stop: stop the minion and block its starts"
    - "check-id: check that no other machine answers under this id"
    - "revoke: revoke the old key on m1, m2; -accepted fp-K5 on m1; -accepted fp-K5 on m2"
    - "new-key: swap the new key in"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K5, key: fp-K5, masters: [m1, m2]}

- name: rekey a reinstalled host, with a registry (3)
  want: {Rekey: true}
  masters: {m1: {down: true}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  refusal: master-unreachable

- name: rekey, cut off
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "block: block minion starts"
    - "check-id: check that no other machine answers under this id"
    - "revoke: revoke the old key on m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "new-key: swap the new key in"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: rekey, cut off (2)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: rekey, cut off (3)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: rekey, cut off (4)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, PublicKeyWrong: true, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: rekey, cut off, with a registry
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "block: block minion starts"
    - "check-id: check that no other machine answers under this id"
    - "revoke: revoke the old key on m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "new-key: swap the new key in"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: rekey, cut off, with a registry (2)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  record: {ID: a, Masters: [m1, m2], State: revoked}
  steps:
    - "block: block minion starts"
    - "new-key: make a key and store it on the host"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: rekey, cut off, with a registry (3)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  record: {ID: a, Masters: [m1, m2], State: revoked}
  steps:
    - "record: record the key in the registry"
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: rekey, cut off, with a registry (4)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: rekey, cut off, with a registry (5)
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, PublicKeyWrong: true, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  record: {ID: a, Masters: [m1, m2], State: revoked}
  steps:
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: take over
  want: {Rekey: true, Force: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: other\nmaster: [m1, m3]\n"
  masters: {m1: {shared_with: other}, m2: {}}
  steps:
    - "stop: stop the minion and block its starts"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf; id master"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "revoke-id: revoke the former id other on m1, unless another machine answers under it; -accepted fp-K3 on m1"
  journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: take over, with a registry
  want: {Rekey: true, Force: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: other\nmaster: [m1, m3]\n"
  masters: {m1: {shared_with: other}, m2: {}}
  record: {ID: a}
  steps:
    - "stop: stop the minion and block its starts"
    - "new-key: make a key and store it on the host"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf; id master"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "revoke-id: revoke the former id other on m1, unless another machine answers under it; -accepted fp-K3 on m1"
  journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: an earlier release swapped the key under a running syndic, and was cut off
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, Key: K4, MasterKey: K1, Syndic: {Running: true, InUse: true, Masters: [m1]}}
  drop_in: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K4}, m2: {accepted: K4}}
  steps:
    - "stop: stop the minion and salt-syndic, and block their starts"
    - "start: enable and start the minion"
    - "start-syndic: start salt-syndic, and see it connect"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, was_running: true, syndic_was_running: true, new_key: true, old_key: fp-K3, masters: [m1, m2]}
