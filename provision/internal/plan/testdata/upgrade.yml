- name: under a master whose version salt-api does not show
  want: {Host: {Install: {Version: '3007.8'}}}
  host: &running {Journal: {id: a, masters: [m1, m2]}, Version: '3006.9', PID: 5, Enabled: true, Key: K4, MasterKey: K1}
  drop_in: &drop_in "id: a\nmaster: [m1, m2]\n"
  masters: {m1: {accepted: K4}, m2: {accepted: K4, api: true}}
  steps:
    - "fetch: put the new packages on the host, and those of 3006.9 to go back to"
    - "install"
    - "restart: restart the minion"
    - "ping: ping from m1, m2"
  recovery:
    - "fetch: Discard Disarm"
    - "install: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
    - "restart: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
    - "ping: DropForward Revert Start Unblock WriteJournal KeepTidy Discard Disarm Prove"
  journal: {id: a, operation: configure, was_running: true, masters: [m1, m2]}
  notes:
    - "salt-api does not show the version of master m2: check that it has 3007.8 or later, since a minion must not be newer"

- name: a version for a host with a script of its own
  want: {Host: {Install: {Version: '3007.8', Script: {Name: deploy.sh}}}}
  host: *running
  drop_in: *drop_in
  masters: &accepted {m1: {accepted: K4}, m2: {accepted: K4}}
  notes:
    - "the version that you ask for is not applied: with a script of your own, or -C, saltstrap installs no packages"

- name: the version that such a host has
  want: {Host: {Install: {Version: '3006', Script: {Name: deploy.sh}}}}
  host: *running
  drop_in: *drop_in
  masters: *accepted
