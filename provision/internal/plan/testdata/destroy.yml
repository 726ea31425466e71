- name: a minion is stopped before its key goes
  want: {Destroy: true, Purge: true}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "stop: stop the minion and block its starts"
    - "disable: disable the minion at boot"
    - "check-id: check that nothing answers under this id, or else leave its key as rejected"
    - "revoke: delete the id on m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "clean: remove the minion's keys and /etc/salt/minion.d/saltstrap.conf"
    - "purge: remove the Salt packages"
    - "retire: lift the block and mark the host as retired"
  journal: {id: a, operation: destroy, key: fp-K3, masters: [m1, m2]}

- name: a host with no minion and no key needs nothing
  want: {Destroy: true}
  masters: {m1: {}, m2: {}}

- name: a destroy needs its masters
  want: {Destroy: true, Purge: true}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {down: true}, m2: {down: true}}
  refusal: master-unreachable

- name: a destroy cut off after the revocation cleans the host
  want: {Destroy: true, Purge: true}
  host: {Journal: {id: a, operation: destroy, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  steps:
    - "stop: stop the minion and block its starts"
    - "disable: disable the minion at boot"
    - "clean: remove the minion's keys and /etc/salt/minion.d/saltstrap.conf"
    - "purge: remove the Salt packages"
    - "retire: lift the block and mark the host as retired"
  journal: {id: a, operation: destroy, key: fp-K3, masters: [m1, m2]}

- name: a destroy cut off after the revocation cleans the host, with a registry that is up to date
  want: {Destroy: true, Purge: true}
  host: {Journal: {id: a, operation: destroy, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', Blocked: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {}, m2: {}}
  record: {ID: a, Masters: [m1, m2], State: revoked}
  steps:
    - "stop: stop the minion and block its starts"
    - "disable: disable the minion at boot"
    - "clean: remove the minion's keys and /etc/salt/minion.d/saltstrap.conf"
    - "purge: remove the Salt packages"
    - "retire: lift the block and mark the host as retired"
  journal: {id: a, operation: destroy, key: fp-K3, masters: [m1, m2]}

- name: a minion is stopped before its key goes, with a registry that is up to date
  want: {Destroy: true, Purge: true}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  steps:
    - "stop: stop the minion and block its starts"
    - "disable: disable the minion at boot"
    - "check-id: check that nothing answers under this id, or else leave its key as rejected"
    - "revoke: delete the id on m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "clean: remove the minion's keys and /etc/salt/minion.d/saltstrap.conf"
    - "purge: remove the Salt packages"
    - "retire: lift the block and mark the host as retired"
  journal: {id: a, operation: destroy, key: fp-K3, masters: [m1, m2]}

- name: a host with no minion and no key needs nothing, with a registry that is up to date
  want: {Destroy: true}
  masters: {m1: {}, m2: {}}
  record: {ID: a, Masters: [m1, m2], State: revoked}

- name: a destroy with a registry needs every master
  want: {Destroy: true, Purge: true}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2]}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {down: true}, m2: {accepted: K3}}
  record: {ID: a, PublicKey: K3, Masters: [m1, m2], State: accepted}
  refusal: master-unreachable

- name: a purge can keep the configuration
  want: {Destroy: true, Purge: true, Host: {RemoveConfigOnDestroy: false}}
  host: {Journal: {id: a, key: fp-K3, masters: [m1, m2], repository_added: true}, Version: '3007.8', PID: 4, Enabled: true, CachedID: localhost, Key: K3, MasterKey: K1}
  drop_in: "id: a\nmaster:\n  - m1\n  - m2\n"
  masters: {m1: {accepted: K3}, m2: {accepted: K3}}
  steps:
    - "stop: stop the minion and block its starts"
    - "disable: disable the minion at boot"
    - "check-id: check that nothing answers under this id, or else leave its key as rejected"
    - "revoke: delete the id on m1, m2; -accepted fp-K3 on m1; -accepted fp-K3 on m2"
    - "purge: remove the Salt packages and the repository that saltstrap added"
    - "retire: lift the block and mark the host as retired"
  journal: {id: a, operation: destroy, key: fp-K3, masters: [m1, m2], repository_added: true}
