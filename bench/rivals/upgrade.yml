- name: Upgrade
  hosts: minions
  strategy: free
  tasks:
    - name: Install
      ansible.builtin.apt: {name: ["salt-common={{ version }}", "salt-minion={{ version }}"], install_recommends: false, policy_rc_d: 101}
    - name: Restart
      ansible.builtin.systemd_service: {name: salt-minion, state: restarted, daemon_reload: true}
    - name: Wait for the sign-in
      ansible.builtin.raw: "set -- {{ groups.masters | length }}\n{{ lookup('file', 'await.sh') }}"
      changed_when: false

- name: Verify
  hosts: masters
  tasks:
    - name: Ping
      ansible.builtin.raw: sh /root/rivals/ping.sh {{ groups.minions | join(' ') }}
      changed_when: false
