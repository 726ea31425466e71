- name: Enrol, on masters and hosts at once
  hosts: all
  strategy: free
  tasks:
    - name: Accept the keys
      when: "'masters' in group_names"
      ansible.builtin.copy: {src: ../accepted/, dest: /etc/salt/pki/master/minions/, owner: salt, mode: "644"}

    - when: "'minions' in group_names"
      block:
        - name: Place the key and the configuration
          ansible.builtin.copy: {src: "../files/{{ inventory_hostname }}/", dest: /etc/salt/, mode: "600"}
        - name: Install
          ansible.builtin.apt: {name: salt-minion, install_recommends: false}
        - name: Start and enable
          ansible.builtin.systemd_service: {name: salt-minion, state: started, enabled: true}
        - name: Wait for the sign-in
          ansible.builtin.raw: "set -- {{ groups.masters | length }}\n{{ lookup('file', 'await.sh') }}"
          changed_when: false

- name: Verify
  hosts: masters
  tasks:
    - name: Ping
      ansible.builtin.raw: sh /root/rivals/ping.sh {{ groups.minions | join(' ') }}
      changed_when: false
