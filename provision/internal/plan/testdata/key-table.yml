- name: K
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: K (2)
  host: {Journal: {id: a, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}

- name: K (3)
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: K (4)
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: K (5)
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {accepted: K3, denied: K3}}
  steps:
    - "register: register the key on m1; +accepted fp-K3 on m1"
    - "clear: clear leftover pending and denied keys on m2; -denied fp-K3 on m2"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: K (6)
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {accepted: K5}}
  refusal: key-mismatch

- name: K (7)
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {accepted: K5}}
  steps:
    - "stop: stop the minion and block its starts"
    - "check-id: check that no other machine answers under this id"
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; -accepted fp-K5 on m2; +accepted fp-K3 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: repair, was_running: true}

- name: K (8)
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3, denied: K3}}
  steps:
    - "clear: clear leftover pending and denied keys on m2; -denied fp-K3 on m2"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: K (9)
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3, denied: K3}, m2: {accepted: K5}}
  steps:
    - "stop: stop the minion and block its starts"
    - "check-id: check that no other machine answers under this id"
    - "register: register the key on m2; -accepted fp-K5 on m2; +accepted fp-K3 on m2"
    - "clear: clear leftover pending and denied keys on m1; -denied fp-K3 on m1"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: repair, was_running: true}

- name: K by us
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "install"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}

- name: K by us (10)
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3, denied: K3}}
  steps:
    - "clear: clear leftover pending and denied keys on m2; -denied fp-K3 on m2"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: K by us (11)
  want: {Repair: true}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3, denied: K3}, m2: {accepted: K5}}
  steps:
    - "stop: stop the minion and block its starts"
    - "check-id: check that no other machine answers under this id"
    - "register: register the key on m2; -accepted fp-K5 on m2; +accepted fp-K3 on m2"
    - "clear: clear leftover pending and denied keys on m1; -denied fp-K3 on m1"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: repair, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: K by us (2)
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  refusal: revoked

- name: K by us (3)
  want: {Repair: true}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: K by us (4)
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}

- name: K by us (5)
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: K by us (6)
  want: {Repair: true}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: K by us (7)
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {accepted: K3, denied: K3}}
  steps:
    - "register: register the key on m1; +accepted fp-K3 on m1"
    - "clear: clear leftover pending and denied keys on m2; -denied fp-K3 on m2"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: K by us (8)
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {accepted: K5}}
  refusal: key-mismatch

- name: K by us (9)
  want: {Repair: true}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {accepted: K5}}
  steps:
    - "stop: stop the minion and block its starts"
    - "check-id: check that no other machine answers under this id"
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; -accepted fp-K5 on m2; +accepted fp-K3 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: repair, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: K cloned
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {shared_with: twin}}
  refusal: cloned-key

- name: K cloned (2)
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {shared_with: twin}}
  refusal: cloned-key

- name: K cloned (3)
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {rejected: K5, shared_with: twin}}
  refusal: rejected

- name: K cloned (4)
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {rejected: K5, shared_with: twin}}
  refusal: rejected

- name: K stopped
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"

- name: K stopped (10)
  want: {Repair: true}
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3, denied: K3}, m2: {accepted: K5}}
  steps:
    - "block: block minion starts"
    - "check-id: check that no other machine answers under this id"
    - "register: register the key on m2; -accepted fp-K5 on m2; +accepted fp-K3 on m2"
    - "clear: clear leftover pending and denied keys on m1; -denied fp-K3 on m1"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: repair}

- name: K stopped (2)
  host: {Journal: {id: a, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}

- name: K stopped (3)
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: K stopped (4)
  want: {Repair: true}
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: K stopped (5)
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {accepted: K3, denied: K3}}
  steps:
    - "register: register the key on m1; +accepted fp-K3 on m1"
    - "clear: clear leftover pending and denied keys on m2; -denied fp-K3 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"

- name: K stopped (6)
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {accepted: K5}}
  refusal: key-mismatch

- name: K stopped (7)
  want: {Repair: true}
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {accepted: K5}}
  steps:
    - "block: block minion starts"
    - "check-id: check that no other machine answers under this id"
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; -accepted fp-K5 on m2; +accepted fp-K3 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: repair}

- name: K stopped (8)
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"

- name: K stopped (9)
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3, denied: K3}}
  steps:
    - "clear: clear leftover pending and denied keys on m2; -denied fp-K3 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"

- name: bare
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "install"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}

- name: bare (2)
  host: {Journal: {id: a, key: fp-K4, masters: [m1, m2]}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K4, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K4}, m2: {accepted: K4}}

- name: bare (3)
  masters: {m1: {}, m2: {rejected: K3}}
  refusal: rejected

- name: bare (4)
  want: {Repair: true}
  masters: {m1: {}, m2: {rejected: K3}}
  refusal: rejected

- name: bare (5)
  masters: {m1: {}, m2: {accepted: K3}}
  refusal: reinstalled-host

- name: bare (6)
  want: {Repair: true}
  masters: {m1: {}, m2: {accepted: K3}}
  refusal: reinstalled-host

- name: image
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {}}
  steps:
    - "stop: stop the minion and block its starts"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: image (2)
  host: {Journal: {id: a, key: fp-K6, masters: [m1, m2]}, Version: '3007.8', PID: 7, Enabled: true, CachedID: localhost, Key: K6, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K6}, m2: {accepted: K6}}

- name: image (3)
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {denied: K3}}
  refusal: wrong-machine

- name: image (4)
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {denied: K3}}
  refusal: wrong-machine

- name: image (5)
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: image (6)
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: image (7)
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {accepted: K5}}
  refusal: reinstalled-host

- name: image (8)
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {accepted: K5}}
  refusal: reinstalled-host

- name: mid-destroy
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "install"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}

- name: mid-destroy (2)
  host: {Journal: {id: a, operation: destroy, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  refusal: half-destroyed

- name: mid-destroy (3)
  want: {Repair: true}
  host: {Journal: {id: a, operation: destroy, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  refusal: half-destroyed

- name: mid-destroy (4)
  host: {Journal: {id: a, operation: destroy, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: mid-destroy (5)
  want: {Repair: true}
  host: {Journal: {id: a, operation: destroy, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: mid-rekey
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "install"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}

- name: mid-rekey (2)
  host: {Journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: mid-rekey (3)
  host: {Journal: {id: a, key: fp-K6, masters: [m1, m2]}, Version: '3007.8', PID: 7, Enabled: true, CachedID: localhost, Key: K6, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K6}, m2: {accepted: K6}}

- name: mid-rekey (4)
  host: {Journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: mid-rekey (5)
  want: {Repair: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: mid-rekey (6)
  host: {Journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {accepted: K3}}
  steps:
    - "stage-key: make a new key and stage it on the host"
    - "block: block minion starts"
    - "check-id: check that no other machine answers under this id"
    - "revoke: revoke the old key on m2; -accepted fp-K3 on m2"
    - "new-key: swap the new key in"
    - "register: register the key on m1, m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: other id
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: other\nmaster: [m3]\n"
  masters: {m1: {}, m2: {}}
  refusal: wrong-machine

- name: other id (2)
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: other\nmaster: [m3]\n"
  masters: {m1: {}, m2: {}}
  refusal: wrong-machine
