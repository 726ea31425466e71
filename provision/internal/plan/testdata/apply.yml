- name: a down master stays out until it has the key
  want: {AllowDown: true}
  masters: {m1: {}, m2: {down: true}}
  steps:
    - "block: block minion starts"
    - "install"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1"
  journal: {id: a, operation: enrol, new_key: true, behind: [m2], hooks_owed: true}
  notes:
    - "master m2 is behind: it stays out of the minion's configuration until an apply reaches it"

- name: a down master stays out until it has the key (2)
  want: {AllowDown: true}
  host: {Journal: {id: a, key: fp-K4, masters: [m1], behind: [m2]}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K4, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n"
  masters: {m1: {accepted: K4}, m2: {down: true}}
  notes:
    - "master m2 is behind: it stays out of the minion's configuration until an apply reaches it"

- name: a down master stays out until it has the key (3)
  host: {Journal: {id: a, key: fp-K4, masters: [m1], behind: [m2]}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K4, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n"
  masters: {m1: {accepted: K4}, m2: {accepted: K3}}
  steps:
    - "check-id: check that no other machine answers under this id"
    - "register: register the key on m2; -accepted fp-K3 on m2; +accepted fp-K4 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf; master"
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K4, masters: [m1], behind: [m2], previous: {drop_in: "id: a\nmaster:\n  - m1\n", master_key: K1}}

- name: a minion of unknown id is not taken over
  host: {Version: '3007.8', PID: 4, Enabled: true, Key: K3, MasterKey: K1}
  config: "master: m3\nminion_id_caching: false\n"
  masters: {m1: {}, m2: {}}
  refusal: wrong-machine

- name: destroy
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

- name: enrol
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "preflight: run preflight_cmds line 1"
    - "install"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}

- name: enrol (2)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2], hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "ping: ping from m1, m2; restart the minion only if it stays silent"
    - "inline-script: run inline_script line 1"

- name: enrol an image's idle minion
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

- name: enrol an image's idle minion, cut off
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: enrol an image's idle minion, cut off (2)
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: enrol an image's idle minion, cut off (3)
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: enrol an image's idle minion, cut off (4)
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, PublicKeyWrong: true}
  masters: {m1: {}, m2: {}}
  steps:
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: enrol an image's idle minion, cut off, with a registry
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {}}
  record: {ID: a}
  steps:
    - "block: block minion starts"
    - "new-key: make a key and store it on the host"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: enrol an image's idle minion, cut off, with a registry (2)
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {}, m2: {}}
  record: {ID: a}
  steps:
    - "record: record the key in the registry"
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: enrol an image's idle minion, cut off, with a registry (3)
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {}, m2: {}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: enrol an image's idle minion, cut off, with a registry (4)
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: enrol an image's idle minion, cut off, with a registry (5)
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, PublicKeyWrong: true}
  masters: {m1: {}, m2: {}}
  record: {ID: a}
  steps:
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: enrol an image's idle minion, with a registry
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {}}
  record: {ID: a}
  steps:
    - "stop: stop the minion and block its starts"
    - "new-key: make a key and store it on the host"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: enrol only registers on a new master without a restart
  want: {Host: {Masters: [m1, m2, m3], EnrolOnly: true}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}, m3: {}}
  steps:
    - "register: register the key on m3; +accepted fp-K3 on m3"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"
  notes:
    - "master m3 is not pinged: with enrol-only, it is for your states to add it to the minion's configuration"

- name: enrol, cut off
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Blocked: true}
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "install"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off (10)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, PublicKeyWrong: true}
  masters: {m1: {}, m2: {}}
  steps:
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off (2)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true}
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off (3)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Blocked: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "install"
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off (4)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off (5)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3}
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off (6)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off (7)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off (8)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "block: block minion starts"
    - "install"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off (9)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Blocked: true, CachedID: localhost, Key: K3, PublicKeyWrong: true}
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "install"
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off, with a registry
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Blocked: true}
  masters: {m1: {}, m2: {}}
  record: {ID: a}
  steps:
    - "block: block minion starts"
    - "install"
    - "new-key: make a key and store it on the host"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off, with a registry (10)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Blocked: true, CachedID: localhost, Key: K3, PublicKeyWrong: true}
  masters: {m1: {}, m2: {}}
  record: {ID: a}
  steps:
    - "block: block minion starts"
    - "install"
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off, with a registry (11)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, PublicKeyWrong: true}
  masters: {m1: {}, m2: {}}
  record: {ID: a}
  steps:
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off, with a registry (2)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Blocked: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {}}
  record: {ID: a}
  steps:
    - "block: block minion starts"
    - "install"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off, with a registry (3)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true}
  masters: {m1: {}, m2: {}}
  record: {ID: a}
  steps:
    - "block: block minion starts"
    - "new-key: make a key and store it on the host"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off, with a registry (4)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {}}
  record: {ID: a}
  steps:
    - "record: record the key in the registry"
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off, with a registry (5)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off, with a registry (6)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3}
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off, with a registry (7)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off, with a registry (8)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, cut off, with a registry (9)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "block: block minion starts"
    - "install"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: enrol, with a registry
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  masters: {m1: {}, m2: {}}
  record: {ID: a}
  steps:
    - "block: block minion starts"
    - "preflight: run preflight_cmds line 1"
    - "install"
    - "new-key: make a key and store it on the host"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}

- name: enrol, with a registry (2)
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2], hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "ping: ping from m1, m2; restart the minion only if it stays silent"
    - "inline-script: run inline_script line 1"

- name: move
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m4: {}, m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "register: register the key on m4; +accepted fp-K3 on m4"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; master minion_master.pub"
    - "restart: restart the minion"
    - "ping: ping from m4"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: move (2)
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m4: {}, m1: {down: true}, m2: {down: true}}
  steps:
    - "register: register the key on m4; +accepted fp-K3 on m4"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; master minion_master.pub"
    - "restart: restart the minion"
    - "ping: ping from m4"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}
  notes:
    - "the key could not be removed from a former master: master m1: the connection was lost; if it is gone for good, list it under saltstrap.gone_masters"
    - "the key could not be removed from a former master: master m2: the connection was lost; if it is gone for good, list it under saltstrap.gone_masters"

- name: move (3)
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m4: {}, m1: {down: true}, m2: {accepted: K3}}
  steps:
    - "register: register the key on m4; +accepted fp-K3 on m4"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; master minion_master.pub"
    - "restart: restart the minion"
    - "ping: ping from m4"
    - "leave: remove the key from the former master m2; -accepted fp-K3 on m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}
  notes:
    - "the key could not be removed from a former master: master m1: the connection was lost; if it is gone for good, list it under saltstrap.gone_masters"

- name: move (4)
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m4], former: {m1: fp-K3, m2: fp-K3}}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K2}
  drop_in: "id: a\nmaster:\n  - m4\n"
  masters: {m4: {accepted: K3}, m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "ping: ping from m4; restart the minion only if it stays silent"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"

- name: move, cut off
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m4: {accepted: K3}, m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; master minion_master.pub"
    - "restart: restart the minion"
    - "ping: ping from m4"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: move, cut off (2)
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K2}
  drop_in: "id: a\nmaster:\n  - m4\n"
  masters: {m4: {accepted: K3}, m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m4"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: move, cut off, with a registry
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m4: {}, m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m4, m1, m2], State: accepted}
  steps:
    - "register: register the key on m4; +accepted fp-K3 on m4"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; master minion_master.pub"
    - "restart: restart the minion"
    - "ping: ping from m4"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "record: take the former masters out of the registry"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: move, cut off, with a registry (2)
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m4: {accepted: K3}, m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m4, m1, m2], State: accepted}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; master minion_master.pub"
    - "restart: restart the minion"
    - "ping: ping from m4"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "record: take the former masters out of the registry"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: move, cut off, with a registry (3)
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K2}
  drop_in: "id: a\nmaster:\n  - m4\n"
  masters: {m4: {accepted: K3}, m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m4, m1, m2], State: accepted}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m4"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "record: take the former masters out of the registry"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: move, with a registry
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m4: {}, m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "record: record the new masters in the registry"
    - "register: register the key on m4; +accepted fp-K3 on m4"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; master minion_master.pub"
    - "restart: restart the minion"
    - "ping: ping from m4"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "record: take the former masters out of the registry"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: move, with a registry (2)
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m4], former: {m1: fp-K3, m2: fp-K3}}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K2}
  drop_in: "id: a\nmaster:\n  - m4\n"
  masters: {m4: {accepted: K3}, m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m4, m1, m2], State: accepted}
  steps:
    - "ping: ping from m4; restart the minion only if it stays silent"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "record: take the former masters out of the registry"

- name: move, with a registry (3)
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m4], former: {m1: fp-K3, m2: fp-K3}}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K2}
  drop_in: "id: a\nmaster:\n  - m4\n"
  masters: {m4: {accepted: K3}, m1: {}, m2: {}}
  record: {ID: a, PublicKey: K3, Masters: [m4, m1, m2], State: accepted}
  steps:
    - "ping: ping from m4; restart the minion only if it stays silent"
    - "record: take the former masters out of the registry"

- name: move, with a registry (4)
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m4: {}, m1: {accepted: K3}, m2: {down: true}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "record: record the new masters in the registry"
    - "register: register the key on m4; +accepted fp-K3 on m4"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; master minion_master.pub"
    - "restart: restart the minion"
    - "ping: ping from m4"
    - "leave: remove the key from the former master m1; -accepted fp-K3 on m1"
    - "record: take the former masters out of the registry"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}
  notes:
    - "the key could not be removed from a former master: master m2: the connection was lost; if it is gone for good, list it under saltstrap.gone_masters"

- name: move, with a registry (5)
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m4], former: {m2: fp-K3}}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K2}
  drop_in: "id: a\nmaster:\n  - m4\n"
  masters: {m4: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m4], State: accepted}
  steps:
    - "ping: ping from m4; restart the minion only if it stays silent"
    - "leave: remove the key from the former master m2; -accepted fp-K3 on m2"

- name: no start does not leave a running minion stopped
  want: {Host: {Install: {NoStart: true}}}
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "install"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "unblock: unblock and enable the minion without starting it"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}
  notes:
    - "the minion is not started or pinged, as -X in script_args asks"

- name: no start does not leave a running minion stopped (2)
  want: {Host: {Install: {NoStart: true}}}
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

- name: rekey a reinstalled host
  host: {Journal: {id: a, key: fp-K5, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}

- name: rekey a reinstalled host, with a registry
  masters: {m1: {}, m2: {}}
  record: {ID: a}
  steps:
    - "block: block minion starts"
    - "install"
    - "new-key: make a key and store it on the host"
    - "record: record the key in the registry"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}

- name: rekey a reinstalled host, with a registry (2)
  host: {Journal: {id: a, key: fp-K5, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}

- name: repair
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K3}}
  steps:
    - "stop: stop the minion and block its starts"
    - "check-id: check that no other machine answers under this id"
    - "register: register the key on m1; -accepted fp-K5 on m1; +accepted fp-K3 on m1"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: repair, was_running: true}

- name: repair (2)
  want: {Repair: true}
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K5, denied: K3}, m2: {accepted: K3}}
  steps:
    - "block: block minion starts"
    - "check-id: check that no other machine answers under this id"
    - "register: register the key on m1; -accepted fp-K5 on m1; -denied fp-K3 on m1; +accepted fp-K3 on m1"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: repair}

- name: repair (3)
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {down: true}, m2: {down: true}}
  refusal: master-unreachable

- name: repair (4)
  want: {Repair: true}
  host: {Journal: {id: a, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}

- name: repair, cut off, with a registry
  want: {Repair: true}
  host: {Journal: {id: a, operation: repair, was_running: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "block: block minion starts"
    - "check-id: check that no other machine answers under this id"
    - "register: register the key on m1; -accepted fp-K5 on m1; +accepted fp-K3 on m1"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: repair, was_running: true}

- name: repair, with a registry
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K3}}
  record: {ID: a}
  steps:
    - "stop: stop the minion and block its starts"
    - "check-id: check that no other machine answers under this id"
    - "record: record the key in the registry"
    - "register: register the key on m1; -accepted fp-K5 on m1; +accepted fp-K3 on m1"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: repair, was_running: true}

- name: repair, with a registry (2)
  want: {Repair: true}
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K5, denied: K3}, m2: {accepted: K3}}
  record: {ID: a}
  steps:
    - "block: block minion starts"
    - "check-id: check that no other machine answers under this id"
    - "record: record the key in the registry"
    - "register: register the key on m1; -accepted fp-K5 on m1; -denied fp-K3 on m1; +accepted fp-K3 on m1"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: repair}

- name: repair, with a registry (3)
  want: {Repair: true}
  host: {Journal: {id: a, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}

- name: repair, with a registry (4)
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {down: true}, m2: {accepted: K3}}
  record: {ID: a}
  refusal: master-unreachable

- name: status does not ping past a wrong public key
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, PublicKeyWrong: true, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: upgrade
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "fetch: put the new packages on the host, and those of 3007.8 to go back to"
    - "install"
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: upgrade (2)
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {down: true}, m2: {down: true}}
  refusal: master-unreachable

- name: upgrade, cut off
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "fetch: put the new packages on the host, and those of 3007.8 to go back to"
    - "install"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: upgrade, cut off (2)
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}, Version: '3007.1', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: upgrade, cut off (3)
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}, Version: '3007.1', PID: 5, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: upgrade, cut off, with a registry
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "fetch: put the new packages on the host, and those of 3007.8 to go back to"
    - "install"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: upgrade, cut off, with a registry (2)
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}, Version: '3007.1', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: upgrade, cut off, with a registry (3)
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}, Version: '3007.1', PID: 5, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: upgrade, with a registry
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "fetch: put the new packages on the host, and those of 3007.8 to go back to"
    - "install"
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: upgrade, with a registry (2)
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {down: true}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  refusal: master-unreachable
