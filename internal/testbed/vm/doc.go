// Package vm tests saltstrap against real systemd in QEMU. Run it with make test-vm.
package vm
