package posixsh

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"saltstrap/internal/sshconn"
	"saltstrap/internal/testbed"
)

const largeFile = streamBlock + smallFile

// leftovers lists what an upload may have left behind.
func leftovers(h *testbed.Host) string {
	return h.Run(`find /tmp /var/tmp /opt /mnt -name '*-part-*' -o -name '*-upload-*' -prune`)
}

func checkUpload(t *testing.T, h *testbed.Host, shell *Shell, path string) {
	t.Helper()
	for _, size := range []int{0, largeFile, 100, largeFile - 1} {
		content := noise(size)
		must(t, shell.Upload(t.Context(), fileOf(path, content)))
		equal(t, h.Run(`stat -c '%U:%G %a' "$1"; sha256sum <"$1"`, path), fmt.Sprintf("root:root 640\n%x  -", sha256.Sum256(content)))
	}
	equal(t, leftovers(h), "")
}

// smallDisk mounts a file system that no large file fits on.
func smallDisk(path string) string { return "mount -t tmpfs -o size=64k,noexec none " + path + "\n" }

func TestUpload(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		option     testbed.Option
		root, sftp bool
	}{
		"as root":          {option: testbed.Setup(":"), root: true, sftp: true},
		"strict umask":     {option: testbed.Setup("echo umask 077 >/home/vagrant/.bashrc"), sftp: true},
		"noexec /tmp":      {option: testbed.Setup("mount -t tmpfs -o noexec none /tmp"), sftp: true},
		"full /tmp":        {option: testbed.Setup(smallDisk("/tmp") + "cat /dev/zero >/tmp/fill || :"), sftp: true},
		"no room to stage": {option: testbed.Setup(smallDisk("/tmp") + smallDisk("/var/tmp"))},
		"no SFTP":          {option: testbed.Setup("sed -i /^Subsystem/d /etc/ssh/sshd_config")},
		"noisy SFTP":       {option: testbed.Setup("echo echo Welcome >/home/vagrant/.bashrc")},
		"one session":      {option: testbed.SSHD("MaxSessions 1")},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t)
			h := o.Host("web", c.option)
			target := withPassword(h, testbed.Password)
			if c.root {
				target = asRoot(h)
			}
			var streamed atomic.Bool
			d := o.dialer()
			d.Log = func(_, line string) { streamed.CompareAndSwap(false, strings.Contains(line, "without SFTP")) }
			h.Run("chown vagrant /opt")
			checkUpload(t, h, o.root(d, target), "/opt/new/it's a $file*")
			equal(t, !streamed.Load(), c.sftp)
			equal(t, h.Run("stat -c '%U %a' /opt /opt/new"), "vagrant 755\nroot 755")
			equal(t, h.Logins(), 1)
			if c.sftp {
				equal(t, h.Run("pgrep -cx sftp-server"), "1")
			}
		})
	}
}

func TestUploadThatCannotFinishKeepsTheOldFile(t *testing.T) {
	s := newSystem(t, testbed.Setup(smallDisk("/mnt")+"echo old >/mnt/file"))
	for _, shell := range []*Shell{s.shell, s.root(s.dialer(), withPassword(s.host, testbed.Password))} {
		for _, size := range []int{smallFile, largeFile} {
			isFault(t, shell.Upload(t.Context(), fileOf("/mnt/file", noise(size))), "disk-full", "/mnt/file")
			isFault(t, shell.Upload(t.Context(), fileOf("/mnt", noise(size))), "upload-failed", "is a directory")
			short := fileOf("/opt/file", noise(size-1))
			short.Size++
			isFault(t, shell.Upload(t.Context(), short), "upload-failed")
		}
	}
	equal(t, s.host.Run("cat /mnt/file; ls /opt"), "old")
	equal(t, leftovers(s.host), "")
}

func TestStalledSFTPGivesWayToTheStream(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web")
	d := o.dialer()
	d.Pace = sshconn.Pace{Beat: 100 * time.Millisecond, Patience: 3 * time.Second}
	shell := o.root(d, asRoot(h))
	must(t, shell.conn.StartSFTP())
	h.Run("pkill -STOP -x sftp-server")
	must(t, shell.Upload(t.Context(), fileOf("/opt/file", noise(largeFile))))
	equal(t, h.ReadFile("/opt/file"), string(noise(largeFile)))
}

// interrupting calls a function before each read past the start.
type interrupting struct {
	io.ReaderAt
	interrupt func()
}

func (r interrupting) ReadAt(p []byte, offset int64) (int, error) {
	if offset > 0 {
		r.interrupt()
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func TestInterruptedUploadIsSweptUp(t *testing.T) {
	s := newSystem(t, testbed.Setup(`printf '#!/bin/sh\necho "$@" >>/run/relabelled\n' >/sbin/restorecon; chmod +x /sbin/restorecon`))
	file := fileOf("/opt/file", noise(largeFile))
	file.TmpDir = "/mnt/.salt"
	login := func() *Shell { return s.root(s.dialer(), withPassword(s.host, testbed.Password)) }
	interrupted := func(interrupt func()) File {
		file := file
		file.Content = interrupting{file.Content, interrupt}
		return file
	}

	shell := login()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	equal(t, errors.Is(shell.Upload(ctx, interrupted(cancel)), context.Canceled), true)
	equal(t, leftovers(s.host), "")

	isFault(t, shell.Upload(t.Context(), interrupted(func() { _ = shell.Close() })), "connection-lost")
	equal(t, s.host.Run("stat -c '%U %a' /mnt/.salt-* /opt/.saltstrap-*"), "vagrant 700\nroot 600")
	s.Eventually("the shell has ended", func() bool { return !s.host.Exists("/proc/" + shell.pid) })

	must(t, login().Upload(t.Context(), file))
	equal(t, leftovers(s.host), "")
	equal(t, s.host.Run("grep /opt /run/relabelled"), "/opt/file")
}
