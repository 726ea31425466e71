package main

import (
	"fmt"
	"log"
	"os/exec"
	"strings"
)

// readBigInventory compares CPU time, since both programs only compute, and a busy machine distorts that less.
func readBigInventory(l *lab) {
	hosts := 10_000 / *shrink
	var text strings.Builder
	for i := range hosts {
		if i%40 == 0 {
			fmt.Fprintf(&text, "[rack%d]\n", i/40)
		}
		fmt.Fprintf(&text, "web%d ansible_host=10.0.%d.%d\n", i, i>>8, i&255)
	}
	l.write("hosts.ini", text.String())
	l.write("group_vars/all.yml", "ansible_user: ops\nansible_become_password: example\nansible_ssh_common_args: -J jump\n")
	l.write("ansible.cfg", "[defaults]\nremote_port = 2222\n")
	var ours, theirs samples
	for range *repeats {
		validate := l.command(l.Binary(), "validate", "-c", l.Home, "--master", "192.0.2.1", "--inventory", "hosts.ini")
		ours = append(ours, cpuSeconds(validate))
		theirs = append(theirs, cpuSeconds(l.command("ansible-inventory", "--list", "-i", "hosts.ini")))
	}
	row{fmt.Sprintf("`validate`, %d hosts from Ansible: CPU", hosts), "no hosts", "s", ours}.within("`ansible-inventory --list`", theirs, 2)
}

// cpuSeconds runs a program, and counts the programs that it has waited for too.
func cpuSeconds(cmd *exec.Cmd) float64 {
	if output, err := cmd.CombinedOutput(); err != nil {
		log.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
}
