package bootstrap

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestReservedBlocksAreRoomForRootOnly(t *testing.T) {
	// This file system has 50 free blocks, all of them reserved.
	const host = `daemon_pids() { :; }
without_frames() { cat; }
stat() { [ "$1" = -f ] && echo "$3" | sed 's/%b/1000/; s/%f/50/; s/%a/0/; s/%[cd]/9/g'; }
`
	dir := t.TempDir()
	for user, full := range map[string]bool{"": false, "salt": true} {
		cmd := exec.Command("sh", "-c", host+script("diagnose"))
		cmd.Env = append(os.Environ(), "minion_user="+user, "cache_dir="+dir, "sock_dir="+dir, "log_file="+dir+"/log")
		if said, err := cmd.Output(); err != nil || strings.Contains(string(said), "full "+dir) != full {
			t.Errorf("a minion of user %q: %q, %v", user, said, err)
		}
	}
}
