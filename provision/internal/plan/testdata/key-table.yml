- name: a hand-made minion is registered without a restart
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: a hand-made minion that is accepted needs nothing
  host: {Journal: {id: a, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}

- name: a hand-made minion whose id is rejected is refused
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: a repair does not overrule a hand-made minion's rejection
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: a hand-made minion's denied file is cleared beside the register
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {accepted: K3, denied: K3}}
  steps:
    - "register: register the key on m1; +accepted fp-K3 on m1"
    - "clear: clear leftover pending and denied keys on m2; -denied fp-K3 on m2"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: a hand-made minion with another key accepted is refused
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {accepted: K5}}
  refusal: key-mismatch

- name: a repair registers a hand-made minion's own key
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
  recovery:
    - "stop check-id: Unblock WriteJournal Disarm"
    - "register: Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: repair, was_running: true}

- name: a hand-made minion's denied file is cleared
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3, denied: K3}}
  steps:
    - "clear: clear leftover pending and denied keys on m2; -denied fp-K3 on m2"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: a repair of a hand-made minion also clears its denied file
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
  recovery:
    - "stop check-id: Unblock WriteJournal Disarm"
    - "register clear: Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: repair, was_running: true}

- name: an enrolled minion's denied file is cleared
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3, denied: K3}}
  steps:
    - "clear: clear leftover pending and denied keys on m2; -denied fp-K3 on m2"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: a repair of an enrolled minion also clears its denied file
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
  recovery:
    - "stop check-id: Unblock WriteJournal Disarm"
    - "register clear: Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: repair, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: an enrolled minion that no master accepts is revoked
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  refusal: revoked

- name: a repair registers a revoked key again
  want: {Repair: true}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"

- name: an enrolled minion that is accepted needs nothing
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}

- name: an enrolled minion whose id is rejected is refused
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: a repair does not overrule an enrolled minion's rejection
  want: {Repair: true}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: an enrolled minion is registered where it is missing
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {accepted: K3, denied: K3}}
  steps:
    - "register: register the key on m1; +accepted fp-K3 on m1"
    - "clear: clear leftover pending and denied keys on m2; -denied fp-K3 on m2"
    - "ping: ping from m1, m2; restart the minion only if it stays silent"
  notes:
    - "master m1 has lost the key and remembers no deletion, so it is taken for rebuilt"

- name: an enrolled minion with another key accepted is refused
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {accepted: K5}}
  refusal: key-mismatch

- name: a repair registers an enrolled minion's own key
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
  recovery:
    - "stop check-id: Unblock WriteJournal Disarm"
    - "register: Disarm"
    - "start: DropForward Start Disarm"
    - "ping: DropForward Disarm"
  journal: {id: a, operation: repair, was_running: true, key: fp-K3, masters: [m1, m2]}

- name: a key that another id uses is refused
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {shared_with: twin}}
  refusal: cloned-key

- name: a repair does not register a key that another id uses
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {shared_with: twin}}
  refusal: cloned-key

- name: a rejection comes before a cloned key
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {rejected: K5, shared_with: twin}}
  refusal: rejected

- name: a rejection comes before a cloned key in a repair too
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {rejected: K5, shared_with: twin}}
  refusal: rejected

- name: a stopped minion is registered and started
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "register: register the key on m1, m2; +accepted fp-K3 on m1; +accepted fp-K3 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"

- name: a repair blocks a stopped minion, and clears its denied file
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
  recovery:
    - "block check-id: Unblock WriteJournal"
  journal: {id: a, operation: repair}

- name: a minion that was started again needs nothing
  host: {Journal: {id: a, masters: [m1, m2]}, Version: '3007.8', PID: 6, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}

- name: a stopped minion whose id is rejected is refused
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: a repair does not overrule a stopped minion's rejection
  want: {Repair: true}
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: a stopped minion's denied file is cleared beside the register
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {accepted: K3, denied: K3}}
  steps:
    - "register: register the key on m1; +accepted fp-K3 on m1"
    - "clear: clear leftover pending and denied keys on m2; -denied fp-K3 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"

- name: a stopped minion with another key accepted is refused
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {}, m2: {accepted: K5}}
  refusal: key-mismatch

- name: a repair blocks a stopped minion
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
  recovery:
    - "block check-id: Unblock WriteJournal"
  journal: {id: a, operation: repair}

- name: a stopped minion is started
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"

- name: a stopped minion's denied file is cleared before the start
  host: {Version: '3007.8', Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3, denied: K3}}
  steps:
    - "clear: clear leftover pending and denied keys on m2; -denied fp-K3 on m2"
    - "start: enable and start the minion"
    - "ping: ping from m1, m2"

- name: a bare host gets a key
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

- name: a host that was bare needs nothing once enrolled
  host: {Journal: {id: a, key: fp-K4, masters: [m1, m2]}, Version: '3007.8', PID: 5, Enabled: true, CachedID: localhost, Key: K4, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K4}, m2: {accepted: K4}}

- name: a bare host whose id is rejected is refused
  masters: {m1: {}, m2: {rejected: K3}}
  refusal: rejected

- name: a repair does not overrule a bare host's rejection
  want: {Repair: true}
  masters: {m1: {}, m2: {rejected: K3}}
  refusal: rejected

- name: a bare host whose id is accepted was reinstalled
  masters: {m1: {}, m2: {accepted: K3}}
  refusal: reinstalled-host

- name: a repair does not replace the key of a reinstalled host
  want: {Repair: true}
  masters: {m1: {}, m2: {accepted: K3}}
  refusal: reinstalled-host

- name: an image's minion that never signed in gets a new key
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

- name: a host from an image needs nothing once enrolled
  host: {Journal: {id: a, key: fp-K6, masters: [m1, m2]}, Version: '3007.8', PID: 7, Enabled: true, CachedID: localhost, Key: K6, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K6}, m2: {accepted: K6}}

- name: an image's minion whose key a master has seen is in use
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {denied: K3}}
  refusal: wrong-machine

- name: a repair does not take over an image's minion that is in use
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {denied: K3}}
  refusal: wrong-machine

- name: an image's minion whose id is rejected is refused
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: a repair does not overrule the rejection of an image's minion
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: an image's minion whose id is accepted was reinstalled
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {accepted: K5}}
  refusal: reinstalled-host

- name: a repair does not replace the key for an image's minion
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3}
  masters: {m1: {}, m2: {accepted: K5}}
  refusal: reinstalled-host

- name: half a destroy is refused
  host: {Journal: {id: a, operation: destroy, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  refusal: half-destroyed

- name: a repair does not undo half a destroy
  want: {Repair: true}
  host: {Journal: {id: a, operation: destroy, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  refusal: half-destroyed

- name: a rejection comes before half a destroy
  host: {Journal: {id: a, operation: destroy, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: a rejection comes before half a destroy in a repair too
  want: {Repair: true}
  host: {Journal: {id: a, operation: destroy, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: apply finishes a rekey cut off after the revocation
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

- name: a finished rekey needs nothing
  host: {Journal: {id: a, key: fp-K6, masters: [m1, m2]}, Version: '3007.8', PID: 7, Enabled: true, CachedID: localhost, Key: K6, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K6}, m2: {accepted: K6}}

- name: half a rekey whose id is rejected is refused
  host: {Journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: a repair does not overrule a rejection in half a rekey
  want: {Repair: true}
  host: {Journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Enabled: true, Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {rejected: K5}}
  refusal: rejected

- name: apply finishes a rekey cut off in the revocation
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
  recovery:
    - "stage-key: DropStagedKey"
  journal: {id: a, operation: rekey, new_key: true, old_key: fp-K3, key: fp-K3, masters: [m1, m2]}

- name: a minion in use under another id is refused
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: other\nmaster: [m3]\n"
  masters: {m1: {}, m2: {}}
  refusal: wrong-machine

- name: a repair does not take over another id's minion
  want: {Repair: true}
  host: {Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  config: "id: other\nmaster: [m3]\n"
  masters: {m1: {}, m2: {}}
  refusal: wrong-machine
