- name: a new host leaves a down master out of its configuration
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
  recovery:
    - "block: Unblock WriteJournal"
  journal: {id: a, operation: enrol, new_key: true, behind: [m2], hooks_owed: true}
  notes:
    - "master m2 is behind: it stays out of the minion's configuration until an apply reaches it"

- name: a master that is still down stays out
  want: {AllowDown: true}
  host: {Journal: {id: a, key: fp-K4, masters: [m1], behind: [m2]}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K4, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n"
  masters: {m1: {accepted: K4}, m2: {down: true}}
  notes:
    - "master m2 is behind: it stays out of the minion's configuration until an apply reaches it"

- name: a master that is back gets the key in place of its outdated one
  host: {Journal: {id: a, key: fp-K4, masters: [m1], behind: [m2]}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K4, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n"
  masters: {m1: {accepted: K4}, m2: {accepted: K3}}
  steps:
    - "check-id: check that no other machine answers under this id"
    - "register: register the key on m2; -accepted fp-K3 on m2; +accepted fp-K4 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf; master"
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "check-id: Configure Start Unblock WriteJournal Disarm"
    - "register: Configure Start Unblock WriteJournal Disarm"
    - "configure: DropForward Configure Start Unblock WriteJournal Disarm"
    - "restart: DropForward Configure Start Unblock WriteJournal Disarm"
    - "ping: DropForward Configure Start Unblock WriteJournal Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K4, masters: [m1], behind: [m2], previous: {drop_in: "id: a\nmaster:\n  - m1\n", master_key: K1}}

- name: a minion of unknown id is not taken over
  host: {Version: '3007.8', PID: 4, Enabled: true, Key: K3, MasterKey: K1}
  config: "master: m3\nminion_id_caching: false\n"
  masters: {m1: {}, m2: {}}
  refusal: wrong-machine

- name: a bare host is enrolled
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "install"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "block: Unblock WriteJournal"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}

- name: hooks run before the install and after the ping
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
  recovery:
    - "block: Unblock WriteJournal"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}

- name: a hook that is owed runs without a restart
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2], hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "ping: ping from m1, m2; restart the minion only if it stays silent"
    - "inline-script: run inline_script line 1"

- name: an image's idle minion gets a key of its own
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {}}
  steps:
    - "stop: stop the minion and block its starts"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "stop: Start Unblock WriteJournal"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: an enrolment cut off before the image's key was replaced makes a new one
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

- name: an enrolment cut off after the image's key was replaced keeps the new one
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: an image's enrolment cut off after the register goes on with the configuration
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: an image's enrolment cut off between the key files mends minion.pub
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5, PublicKeyWrong: true}
  masters: {m1: {}, m2: {}}
  steps:
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: an enrolment cut off before the image's key was replaced makes a new one, and writes to the registry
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

- name: an enrolment cut off after the image's key was replaced keeps the new one, and writes to the registry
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

- name: an enrolment cut off after the image's key was replaced keeps the new one, with a registry that is up to date
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {}, m2: {}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K5 on m1; +accepted fp-K5 on m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: an image's enrolment cut off after the register goes on with the configuration, with a registry that is up to date
  host: {Journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K5}
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: an image's enrolment cut off between the key files mends minion.pub, and writes to the registry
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

- name: an image's idle minion gets a key of its own, and writes to the registry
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
  recovery:
    - "stop: Start Unblock WriteJournal"
  journal: {id: a, operation: enrol, new_key: true, old_key: fp-K3, hooks_owed: true}

- name: enrol-only registers on a new master without a restart
  want: {Host: {Masters: [m1, m2, m3], EnrolOnly: true}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}, m3: {}}
  steps:
    - "register: register the key on m3; +accepted fp-K3 on m3"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"
  notes:
    - "master m3 is not pinged: with enrol-only, it is for your states to add it to the minion's configuration"

- name: an enrolment cut off after the block does not repeat its preflight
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

- name: an enrolment cut off between the key files mends minion.pub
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

- name: an enrolment cut off after the install makes the key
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

- name: an enrolment cut off in the install keeps its key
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

- name: an enrolment cut off before the register keeps its key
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

- name: an enrolment cut off after the register goes on with the configuration
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3}
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: an enrolment cut off before the start only starts
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: an enrolment cut off before the ping restarts
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  recovery:
    - "restart: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: an enrolment with only the install left installs and starts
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

- name: an enrolment cut off in the install and between the key files mends both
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

- name: an enrolment cut off after the block does not repeat its preflight, and writes to the registry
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

- name: an enrolment cut off in the install and between the key files mends both, and writes to the registry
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

- name: an enrolment cut off between the key files mends minion.pub, and writes to the registry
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

- name: an enrolment cut off in the install keeps its key, and writes to the registry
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

- name: an enrolment cut off after the install makes the key, and writes to the registry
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

- name: an enrolment cut off before the register keeps its key, and writes to the registry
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

- name: an enrolment cut off before the register keeps its key, with a registry that is up to date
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

- name: an enrolment cut off after the register goes on with the configuration, with a registry that is up to date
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

- name: an enrolment cut off before the start only starts, with a registry that is up to date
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

- name: an enrolment cut off before the ping restarts, with a registry that is up to date
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
    - "inline-script: run inline_script line 1"
  recovery:
    - "restart: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true, hooks_done: [preflight/0/6db7d803]}

- name: an enrolment with only the install left installs and starts, with a registry that is up to date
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

- name: hooks run before the install and after the ping, and writes to the registry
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
  recovery:
    - "block: Unblock WriteJournal"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}

- name: a hook that is owed runs without a restart, with a registry that is up to date
  want: {Host: {Hooks: {Preflight: [before], Inline: [after]}}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2], hooks_owed: true, hooks_done: [preflight/0/6db7d803]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "ping: ping from m1, m2; restart the minion only if it stays silent"
    - "inline-script: run inline_script line 1"

- name: a move leaves the former masters last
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
  recovery:
    - "register: Configure Start Unblock WriteJournal Disarm"
    - "configure: DropForward Configure Start Unblock WriteJournal Disarm"
    - "restart: DropForward Configure Start Unblock WriteJournal Disarm"
    - "ping: DropForward Configure Start Unblock WriteJournal Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: a move goes on while the former masters are down
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m4: {}, m1: {down: true}, m2: {down: true}}
  steps:
    - "register: register the key on m4; +accepted fp-K3 on m4"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; master minion_master.pub"
    - "restart: restart the minion"
    - "ping: ping from m4"
  recovery:
    - "register: Configure Start Unblock WriteJournal Disarm"
    - "configure: DropForward Configure Start Unblock WriteJournal Disarm"
    - "restart: DropForward Configure Start Unblock WriteJournal Disarm"
    - "ping: DropForward Configure Start Unblock WriteJournal Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}
  notes:
    - "the key could not be removed from a former master: master m1: the connection was lost; if it is gone for good, list it under saltstrap.gone_masters"
    - "the key could not be removed from a former master: master m2: the connection was lost; if it is gone for good, list it under saltstrap.gone_masters"

- name: a move leaves the former master that is up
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
  recovery:
    - "register: Configure Start Unblock WriteJournal Disarm"
    - "configure: DropForward Configure Start Unblock WriteJournal Disarm"
    - "restart: DropForward Configure Start Unblock WriteJournal Disarm"
    - "ping: DropForward Configure Start Unblock WriteJournal Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}
  notes:
    - "the key could not be removed from a former master: master m1: the connection was lost; if it is gone for good, list it under saltstrap.gone_masters"

- name: a move with only the former masters left restarts nothing
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m4], former: {m1: fp-K3, m2: fp-K3}}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K2}
  drop_in: "id: a\nmaster:\n  - m4\n"
  masters: {m4: {accepted: K3}, m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "ping: ping from m4; restart the minion only if it stays silent"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"

- name: a move cut off after the register goes on with the configuration
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m4: {accepted: K3}, m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; master minion_master.pub"
    - "restart: restart the minion"
    - "ping: ping from m4"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
  recovery:
    - "configure: DropForward Configure Start Unblock WriteJournal Disarm"
    - "restart: DropForward Configure Start Unblock WriteJournal Disarm"
    - "ping: DropForward Configure Start Unblock WriteJournal Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: a move cut off after the configuration restarts
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K2}
  drop_in: "id: a\nmaster:\n  - m4\n"
  masters: {m4: {accepted: K3}, m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m4"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
  recovery:
    - "restart: DropForward Configure Start Unblock WriteJournal Disarm"
    - "ping: DropForward Configure Start Unblock WriteJournal Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: a move cut off after the register goes on with the configuration, and writes to the registry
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
  recovery:
    - "configure: DropForward Configure Start Unblock WriteJournal Disarm"
    - "restart: DropForward Configure Start Unblock WriteJournal Disarm"
    - "ping: DropForward Configure Start Unblock WriteJournal Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: a move cut off after the configuration restarts, and writes to the registry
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
  recovery:
    - "restart: DropForward Configure Start Unblock WriteJournal Disarm"
    - "ping: DropForward Configure Start Unblock WriteJournal Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: a move leaves the former masters last, and writes to the registry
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
  recovery:
    - "record register: Configure Start Unblock WriteJournal Disarm"
    - "configure: DropForward Configure Start Unblock WriteJournal Disarm"
    - "restart: DropForward Configure Start Unblock WriteJournal Disarm"
    - "ping: DropForward Configure Start Unblock WriteJournal Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}

- name: a move with only the former masters left restarts nothing, and writes to the registry
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m4], former: {m1: fp-K3, m2: fp-K3}}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K2}
  drop_in: "id: a\nmaster:\n  - m4\n"
  masters: {m4: {accepted: K3}, m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m4, m1, m2], State: accepted}
  steps:
    - "ping: ping from m4; restart the minion only if it stays silent"
    - "leave: remove the key from the former master m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "record: take the former masters out of the registry"

- name: a move with only the registry left updates it
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m4], former: {m1: fp-K3, m2: fp-K3}}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K2}
  drop_in: "id: a\nmaster:\n  - m4\n"
  masters: {m4: {accepted: K3}, m1: {}, m2: {}}
  record: {ID: a, PublicKey: K3, Masters: [m4, m1, m2], State: accepted}
  steps:
    - "ping: ping from m4; restart the minion only if it stays silent"
    - "record: take the former masters out of the registry"

- name: a move with a registry leaves the former master that is up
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
  recovery:
    - "record register: Configure Start Unblock WriteJournal Disarm"
    - "configure: DropForward Configure Start Unblock WriteJournal Disarm"
    - "restart: DropForward Configure Start Unblock WriteJournal Disarm"
    - "ping: DropForward Configure Start Unblock WriteJournal Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}
  notes:
    - "the key could not be removed from a former master: master m2: the connection was lost; if it is gone for good, list it under saltstrap.gone_masters"

- name: a move whose record is up to date leaves the last former master
  want: {Host: {Masters: [m4]}}
  host: {Journal: {id: a, key: fp-K3, masters: [m4], former: {m2: fp-K3}}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K2}
  drop_in: "id: a\nmaster:\n  - m4\n"
  masters: {m4: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m4], State: accepted}
  steps:
    - "ping: ping from m4; restart the minion only if it stays silent"
    - "leave: remove the key from the former master m2; -accepted fp-K3 on m2"

- name: "-X enrols without a start"
  want: {Host: {Install: {NoStart: true}}}
  masters: {m1: {}, m2: {}}
  steps:
    - "block: block minion starts"
    - "install"
    - "new-key: make a key and store it on the host"
    - "register: register the key on m1, m2"
    - "configure: write /etc/salt/minion.d/saltstrap.conf and trust the masters' public key; id master minion_master.pub pki_dir"
    - "unblock: unblock and enable the minion without starting it"
  recovery:
    - "block: Unblock WriteJournal"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}
  notes:
    - "the minion is not started or pinged, as -X in script_args asks"

- name: "-X does not keep a minion stopped that a cut-off rekey found running"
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
  recovery:
    - "stage-key: DropStagedKey Disarm"
    - "block check-id: Disarm"
    - "revoke: Accept Start Unblock Disarm"
    - "new-key: SwapKey Accept Start Disarm"
    - "register: SwapKey Accept Start Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: rekey, was_running: true, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: a converged host needs nothing
  host: {Journal: {id: a, key: fp-K5, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}

- name: a bare host is enrolled, and writes to the registry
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
  recovery:
    - "block: Unblock WriteJournal"
  journal: {id: a, operation: enrol, new_key: true, hooks_owed: true}

- name: a converged host needs nothing, with a registry that is up to date
  host: {Journal: {id: a, key: fp-K5, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K5, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K5}, m2: {accepted: K5}}
  record: {ID: a, PublicKey: K5, Masters: [m1, m2], State: accepted}

- name: a repair stops the minion before it replaces another key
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
  recovery:
    - "stop check-id: Unblock WriteJournal Disarm"
    - "register: Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: repair, was_running: true}

- name: a repair clears the denied key of a minion that has exited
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
  recovery:
    - "block check-id: Unblock WriteJournal"
  journal: {id: a, operation: repair}

- name: a repair needs its masters
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {down: true}, m2: {down: true}}
  refusal: master-unreachable

- name: a repair of a converged host does nothing
  want: {Repair: true}
  host: {Journal: {id: a, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}

- name: a repair that was cut off does not repeat its record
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
  recovery:
    - "block check-id: Disarm"
    - "register: Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: repair, was_running: true}

- name: a repair stops the minion before it replaces another key, and writes to the registry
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
  recovery:
    - "stop check-id: Unblock WriteJournal Disarm"
    - "record register: Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: repair, was_running: true}

- name: a repair clears the denied key of a minion that has exited, and writes to the registry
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
  recovery:
    - "block check-id: Unblock WriteJournal"
  journal: {id: a, operation: repair}

- name: a repair of a converged host does nothing, with a registry that is up to date
  want: {Repair: true}
  host: {Journal: {id: a, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}

- name: a repair with a registry needs every master
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {down: true}, m2: {accepted: K3}}
  record: {ID: a}
  refusal: master-unreachable

- name: a wrong minion.pub is mended without a restart
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, PublicKeyWrong: true, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "mend-public-key: rebuild minion.pub from minion.pem"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: an upgrade fetches first, and needs no block
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "fetch: put the new packages on the host, and those of 3007.8 to go back to"
    - "install"
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "fetch: Discard Disarm"
    - "install: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
    - "restart: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
    - "ping: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: an upgrade needs its masters
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {down: true}, m2: {down: true}}
  refusal: master-unreachable

- name: an upgrade cut off after a block installs and starts
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "fetch: put the new packages on the host, and those of 3007.8 to go back to"
    - "install"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "fetch: Discard Disarm"
    - "install: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
    - "start: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
    - "ping: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: an upgrade cut off before the start only starts
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}, Version: '3007.1', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "start: DropForward Start Unblock WriteJournal Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: an upgrade cut off before the ping restarts
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}, Version: '3007.1', PID: 5, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "restart: DropForward Start Unblock WriteJournal Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: an upgrade cut off after a block installs and starts, with a registry that is up to date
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
  recovery:
    - "fetch: Discard Disarm"
    - "install: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
    - "start: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
    - "ping: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: an upgrade cut off before the start only starts, with a registry that is up to date
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}, Version: '3007.1', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "start: DropForward Start Unblock WriteJournal Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: an upgrade cut off before the ping restarts, with a registry that is up to date
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}, Version: '3007.1', PID: 5, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "restart: DropForward Start Unblock WriteJournal Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: an upgrade fetches first, and needs no block, with a registry that is up to date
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
  recovery:
    - "fetch: Discard Disarm"
    - "install: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
    - "restart: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
    - "ping: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: an upgrade with a registry needs every master
  want: {Host: {Install: {Version: '3007.1'}}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {down: true}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  refusal: master-unreachable

- name: a move cut off after the record goes on with the register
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
  recovery:
    - "register: Configure Start Unblock WriteJournal Disarm"
    - "configure: DropForward Configure Start Unblock WriteJournal Disarm"
    - "restart: DropForward Configure Start Unblock WriteJournal Disarm"
    - "ping: DropForward Configure Start Unblock WriteJournal Disarm"
  journal: {id: a, operation: configure, was_running: true, key: fp-K3, masters: [m1, m2], former: {m1: fp-K3, m2: fp-K3}, previous: {drop_in: "id: a\nmaster:\n  - m1\n  - m2\n", master_key: K1}}
