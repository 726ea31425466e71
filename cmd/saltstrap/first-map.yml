# A map lists the machines to turn into Salt minions. Put in your own names and
# addresses, and then run: saltstrap plan -m THIS-FILE
#
# "servers" is just a group. If /etc/salt holds salt-cloud profiles, it must be
# the name of one of them instead.
servers:
  - web1: &common             # "web1" becomes the minion's id
      ssh_host: 192.0.2.11
      ssh_username: root      # any other user needs sudo or doas
      # Your SSH agent and ~/.ssh/config are used. Otherwise name a key, or run
      # with --ask-pass.
      # key_filename: ~/.ssh/id_ed25519
      minion:                 # any minion setting can go here
        master:               # each one gets the key, here or over SSH
          - 192.0.2.10
      grains:
        role: web

  - web2:
      <<: *common             # everything that web1 has, except:
      ssh_host: 192.0.2.12
