package installtest

import (
	"testing"

	"saltstrap/internal/op"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
)

// expectRoomChecked tries a first install and a change of version, from a repository and from files, without room for each.
func (m *machine) expectRoomChecked(repository repos.Files, pattern string) {
	m.t.Helper()
	wants := []Want{{Install: options{Mirror: m.serve(repository)}}, {Directory: directory(m.t, repository.Named(pattern))}}
	m.Run("mount -t tmpfs -o size=64k tmpfs /opt")
	for _, want := range wants {
		m.refuse(want, "disk-full", "/opt lacks ", "0 MB are free")
	}
	m.Run("umount /opt")

	wants[0].Version = "3007.1"
	m.install(wants[0], "3007.1")
	m.Run("mkdir -p /var/lib/saltstrap; mount -t tmpfs -o size=256k tmpfs /var/lib/saltstrap")
	for _, want := range wants {
		want.Version, want.InUse = "3008", true
		expectFault(m.t, m.host.Do(m.t.Context(), op.Fetch{Change: m.plan(want)}), "disk-full", "/var/lib/saltstrap lacks ")
		m.do(op.Discard{})
	}
	m.expectConverged(Want{}, "3007.1")
}

func TestAHostWithoutRoomFailsUntouched(t *testing.T) {
	t.Parallel()
	t.Run("apt", func(t *testing.T) {
		m := newMachine(t)
		// apt needs room for temporary files even to read a signed list.
		m.Run("mount -t tmpfs -o size=4k tmpfs /tmp; head -c 4096 /dev/zero >/tmp/full")
		m.expectRoomChecked(repos.Apt(t, m.debs("3007.1", "3008.0")), "*.deb")
	})
	t.Run("rpm", func(t *testing.T) {
		eachRPMSystem(t, func(t *testing.T, m *machine) {
			m.installDependency()
			m.expectRoomChecked(repos.RPMs(t), "*.rpm")
		})
	})
	t.Run("tarball", func(t *testing.T) {
		m := newMachine(t, otherLinux, testbed.OpenRC())
		m.Run("mount -t tmpfs -o size=64k tmpfs /opt")
		m.refuse(Want{Install: options{Mirror: m.serve(repos.Onedirs(t))}}, "disk-full", "/opt lacks ")
		m.refuse(Want{Directory: directory(t, repos.Onedirs(t).Named("*.xz"))}, "disk-full", "/opt lacks ")
	})
}

func TestADiskThatFillsUpAllTheSameIsNamed(t *testing.T) {
	m := newMachine(t)
	debs := m.debs()
	for name, deb := range debs {
		debs[name] = repos.Deb(t, deb, "Installed-Size: 1")
	}
	request := Want{Directory: directory(t, debs)}
	m.Run("mount -t tmpfs -o size=64k tmpfs /opt")

	expectFault(t, m.host.Do(t.Context(), op.Install{Change: m.plan(request)}), "disk-full", "/opt", "is full")
	m.expectTidy()

	m.Run("umount /opt")
	m.install(request, testbed.Version())
}
