- name: a minion of unknown id is not taken over
  want: {Rekey: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, Key: K3, MasterKey: K1}
  config: "master: m3\nminion_id_caching: false\n"
  masters: {m1: {}, m2: {}}
  refusal: wrong-machine

- name: a key that is younger than asked is skipped
  want: {Rekey: true, OlderThan: 7776000000000000}
  now: '2000-04-10T00:00:10.024Z'
  host: {Journal: {id: a, key: fp-K9, masters: [m1, m2]}, Version: '3007.8', PID: 14, Enabled: true, CachedID: localhost, Key: K9, KeyDate: '2000-04-10T00:00:10Z', MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K9}, m2: {accepted: K9}}
  notes:
    - "its key is not old enough: it dates from 2000-04-10"

- name: a reinstalled host is enrolled in place of its old key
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
  recovery:
    - "stage-key: DropStagedKey"
    - "block check-id: Unblock WriteJournal"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: a rekey needs its masters
  want: {Rekey: true}
  masters: {m1: {down: true}, m2: {down: true}}
  refusal: master-unreachable

- name: the old key is revoked before the host gets the new one
  want: {Rekey: true}
  host: {Journal: {id: a, key: fp-K5, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "check-id: check that no other machine answers under this id"
    - "stop: stop the minion and block its starts"
    - "revoke: revoke the old key on m1, m2; -accepted fp-K5 on m1; -accepted fp-K5 on m2"
    - "new-key: swap the new key in"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "stage-key check-id: DropStagedKey Disarm"
    - "stop: Start Unblock WriteJournal Disarm"
    - "revoke: Accept Start Unblock Disarm"
    - "new-key: SwapKey Accept Start Disarm"
    - "register: SwapKey Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K5, key: fp-K5, masters: [m1, m2]}

- name: a reinstalled host cut off before the revocation revokes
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
  recovery:
    - "stage-key: DropStagedKey"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: a reinstalled host cut off in the install installs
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

- name: a reinstalled host cut off after the revocation makes the key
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

- name: a reinstalled host cut off before the register keeps its new key
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: a reinstalled host cut off after the register goes on with the configuration
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: a reinstalled host cut off before the start only starts
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: a reinstalled host cut off before the ping restarts
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "restart: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: a reinstalled host with only the install left installs and starts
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

- name: a reinstalled host cut off between the key files mends minion.pub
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

- name: a reinstalled host cut off before the revocation revokes, and writes to the registry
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
  recovery:
    - "stage-key: DropStagedKey"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: a reinstalled host cut off after the revocation makes the key, and writes to the registry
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

- name: a reinstalled host cut off before the register keeps its new key, and writes to the registry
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

- name: a reinstalled host cut off before the register keeps its new key, with a registry that is up to date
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

- name: a reinstalled host cut off after the register goes on with the configuration, with a registry that is up to date
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: a reinstalled host cut off before the start only starts, with a registry that is up to date
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: a reinstalled host cut off before the ping restarts, with a registry that is up to date
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "restart: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: a reinstalled host with only the install left installs and starts, with a registry that is up to date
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

- name: a reinstalled host cut off between the key files mends minion.pub, and writes to the registry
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

- name: a reinstalled host is enrolled in place of its old key, and writes to the registry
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
  recovery:
    - "stage-key: DropStagedKey"
    - "block check-id: Unblock WriteJournal"
  journal: {id: a, operation: rekey, new_key: true, hooks_owed: true}

- name: the old key is revoked before the host gets the new one, and writes to the registry
  want: {Rekey: true}
  host: {Journal: {id: a, key: fp-K5, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "check-id: check that no other machine answers under this id"
    - "stop: stop the minion and block its starts"
    - "revoke: revoke the old key on m1, m2; -accepted fp-K5 on m1; -accepted fp-K5 on m2"
    - "new-key: swap the new key in"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "stage-key check-id: DropStagedKey Disarm"
    - "stop: Start Unblock WriteJournal Disarm"
    - "revoke: Record Accept Start Unblock Disarm"
    - "new-key: SwapKey Accept Start Disarm"
    - "record register: SwapKey Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K5, key: fp-K5, masters: [m1, m2]}

- name: a rekey with a registry needs every master
  want: {Rekey: true}
  masters: {m1: {down: true}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  refusal: master-unreachable

- name: a rekey cut off before the revocation begins again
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
  recovery:
    - "stage-key: DropStagedKey Disarm"
    - "block check-id: Disarm"
    - "revoke: Accept Start Unblock Disarm"
    - "new-key: SwapKey Accept Start Disarm"
    - "register: SwapKey Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: a rekey cut off after the revocation makes the key
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "block: block minion starts"
    - "new-key: swap the new key in"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "stage-key: DropStagedKey Disarm"
    - "block: Disarm"
    - "new-key: SwapKey Accept Start Disarm"
    - "register: SwapKey Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: a rekey cut off before the register keeps its new key
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "register: Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: a rekey cut off between the key files mends minion.pub
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, PublicKeyWrong: true, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "mend-public-key: MendPublicKey Accept Start Disarm"
    - "register: MendPublicKey Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: a rekey cut off before the revocation begins again, and writes to the registry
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
  recovery:
    - "stage-key: DropStagedKey Disarm"
    - "block check-id: Disarm"
    - "revoke: Record Accept Start Unblock Disarm"
    - "new-key: SwapKey Accept Start Disarm"
    - "record register: SwapKey Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: a rekey cut off after the revocation makes the key, and writes to the registry
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  record: {ID: a, Masters: [m1, m2], State: revoked}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "block: block minion starts"
    - "new-key: swap the new key in"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "stage-key: DropStagedKey Disarm"
    - "block: Disarm"
    - "new-key: SwapKey Accept Start Disarm"
    - "record register: SwapKey Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: a rekey cut off before the register keeps its new key, and writes to the registry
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
  recovery:
    - "record register: Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: a rekey cut off before the register keeps its new key, with a registry that is up to date
  want: {Rekey: true}
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "register: Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: a rekey cut off between the key files mends minion.pub, and writes to the registry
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
  recovery:
    - "mend-public-key: MendPublicKey Accept Start Disarm"
    - "record register: MendPublicKey Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: a take-over revokes the former id last
  want: {Rekey: true, Force: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: other\nmaster: [m1, m3]\n"
  masters: {m1: {shared_with: other}, m2: {}}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "stop: stop the minion and block its starts"
    - "new-key: swap the new key in"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf; id master"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "revoke-id: revoke the former id other on m1, unless another machine answers under it; -accepted fp-K3 on m1"
  recovery:
    - "stage-key: DropStagedKey Disarm"
    - "stop: Start Unblock WriteJournal Disarm"
    - "new-key: SwapKey Accept Configure Start Disarm"
    - "register: SwapKey Accept Configure Start Disarm"
    - "configure: DropForward Configure Start Disarm"
    - "start: DropForward Configure Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, former_id: {id: other, key: K3, masters: [m1]}, hooks_owed: true}

- name: a take-over revokes the former id last, and writes to the registry
  want: {Rekey: true, Force: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: other\nmaster: [m1, m3]\n"
  masters: {m1: {shared_with: other}, m2: {}}
  record: {ID: a}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "stop: stop the minion and block its starts"
    - "new-key: swap the new key in"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf; id master"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "revoke-id: revoke the former id other on m1, unless another machine answers under it; -accepted fp-K3 on m1"
  recovery:
    - "stage-key: DropStagedKey Disarm"
    - "stop: Start Unblock WriteJournal Disarm"
    - "new-key: SwapKey Accept Configure Start Disarm"
    - "record register: SwapKey Accept Configure Start Disarm"
    - "configure: DropForward Configure Start Disarm"
    - "start: DropForward Configure Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, former_id: {id: other, key: K3, masters: [m1]}, hooks_owed: true}

- name: a syndic that may hold the former key is restarted
  host: {Journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, Key: K4, MasterKey: K1, Syndic: {Running: true, InUse: true, Masters: [m1]}}
  drop_in: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K4}, m2: {accepted: K4}}
  steps:
    - "stop: stop the minion and salt-syndic, and block their starts"
    - "start: enable and start the minion"
    - "start-syndic: start salt-syndic, and see it connect"
    - "ping: ping from m1, m2"
  recovery:
    - "stop: DropForward Disarm"
    - "start: DropForward Start StartSyndic Disarm"
    - "start-syndic ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, syndic_was_running: true, new_key: true, old_key: fp-K3, masters: [m1, m2]}

- name: a rekey leaves settings and version to apply
  want: {Rekey: true, Host: {Minion: {log_level: debug}, Install: {Version: '3007.1'}}}
  host: &enrolled {Journal: {id: a, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "check-id: check that no other machine answers under this id"
    - "stop: stop the minion and block its starts"
    - "revoke: revoke the old key on m1, m2; -accepted fp-K5 on m1; -accepted fp-K5 on m2"
    - "new-key: swap the new key in"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "stage-key check-id: DropStagedKey Disarm"
    - "stop: Start Unblock WriteJournal Disarm"
    - "revoke: Accept Start Unblock Disarm"
    - "new-key: SwapKey Accept Start Disarm"
    - "register: SwapKey Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K5, masters: [m1, m2]}
  notes:
    - "the host differs from the map in log_level, Salt's packages; that is left to apply"

- name: a rekey does not move a minion
  want: {Rekey: true, Host: {Masters: [m3]}}
  host: *enrolled
  drop_in: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}, m3: {}}
  refusal: needs-apply

- name: a stranger's pending key keeps the minion blocked if a master fails
  want: {Rekey: true}
  host: *enrolled
  drop_in: "id: a\nmaster: [m1]\n"
  masters: {m1: {accepted: K5}, m2: {pending: K7}}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "check-id: check that no other machine answers under this id"
    - "stop: stop the minion and block its starts"
    - "revoke: revoke the old key on m1; -accepted fp-K5 on m1"
    - "new-key: swap the new key in"
    - "register: register the key on m1, m2; -pending fp-K7 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1"
  recovery:
    - "stage-key check-id: DropStagedKey Disarm"
    - "stop: Unblock WriteJournal Disarm"
    - "revoke: Disarm"
    - "new-key: Disarm"
    - "register: Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K5, masters: [m1, m2]}
  notes:
    - "the host differs from the map in master; that is left to apply"

- name: the next run revokes the former id of a rename that was cut off
  host:
    Journal: {id: a, masters: [m1, m2], former_id: {id: other, key: K3, masters: [m1]}}
    Version: '3007.8'
    PID: 6
    Enabled: true
    Key: K5
    MasterKey: K1
  drop_in: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "ping: ping from m1, m2; restart the minion only if it stays silent"
    - "revoke-id: revoke the former id other on m1, unless another machine answers under it; -accepted fp-K3 on m1"
