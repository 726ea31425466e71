package rootshell_test

import (
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/pki"
	"saltstrap/internal/testbed"
)

// laterDate makes every key file old enough to be cached.
const laterDate = `#!/bin/sh
[ "$1" = +%s ] || exec /usr/bin/date "$@"
echo $(($(/usr/bin/date +%s) + 60))
`

// long stands for a key of which the cache can take a sample. All have one size.
func long(name string) pki.Entry { return accepted(strings.Repeat(name, 200)[:200]) }

func TestClonesAreFoundHoweverTheKeysChangeAfterTheyWereCached(t *testing.T) {
	_, machine, open := start(t)
	m, cache := open(), machine.KeyDir+"/.saltstrap-key-cache"
	put := func(id string, key pki.Entry) { machine.PutKey(testbed.Accepted, id, string(key.Accepted.File())) }
	wantHolders := func(key pki.Entry, want ...string) {
		t.Helper()
		if got, err := m.Holders(t.Context(), key.Accepted); err != nil || !slices.Equal(got, want) {
			t.Errorf("the key is held by %q, %v; want %q", got, err, want)
		}
	}
	for _, id := range []string{"kept", "overwritten", "renamed", "deleted", "with space"} {
		put(id, long(strings.ReplaceAll(id, " ", "")))
	}
	wantHolders(long("withspace"), "with space")
	if machine.Exists(cache) {
		t.Error("a search wrote on the master")
	}
	machine.WriteFile("/usr/local/bin/date", laterDate, 0o755)
	wantCodes(t, m.Write(t.Context(), master.Change{ID: "first", To: long("first")}), "done")
	if lines := strings.Count(machine.ReadFile(cache), "\n"); lines != 5 {
		t.Fatalf("the cache has %d keys, want 5", lines)
	}

	// The file keeps its inode, size and mtime. Only its ctime tells, in whole seconds.
	machine.Run(`rm /usr/local/bin/date; sleep 1; cd "$1/minions"
		touch -r overwritten /run/date; cat kept >overwritten; touch -r /run/date overwritten
		mv renamed heir; rm deleted`, machine.KeyDir)
	put("added", long("added"))
	wantHolders(long("kept"), "kept", "overwritten")
	wantHolders(long("overwritten"))
	wantHolders(long("renamed"), "heir")
	for _, key := range []string{"kept", "renamed", "added", "first", "withspace"} {
		wantCodes(t, m.Write(t.Context(), master.Change{ID: "clone", To: long(key)}), fault.ClonedKey)
	}
	wantCodes(t, m.Write(t.Context(), master.Change{ID: "second", To: long("deleted")}), "done")

	for _, damage := range []string{`truncate -s 20 "$1"`, `head -c 999 /dev/urandom >"$1"`, `rm "$1"`} {
		machine.Run(damage, cache)
		wantHolders(long("kept"), "kept", "overwritten")
	}
}

func TestASearchThatCannotListTheKeysFails(t *testing.T) {
	_, machine, open := start(t)
	m := open()
	machine.WriteFile("/usr/local/bin/xargs", "#!/bin/sh\nexit 127\n", 0o755)
	if _, err := m.Holders(t.Context(), long("web").Accepted); err == nil || !strings.Contains(err.Error(), "cannot be listed") {
		t.Errorf("the search gave %v", err)
	}
	wantCodes(t, m.Write(t.Context(), master.Change{ID: "web", To: long("web")}), fault.MasterFailed)
}

func TestOnlyKeyFilesThatAreOldEnoughAreTakenFromTheCache(t *testing.T) {
	_, machine, open := start(t)
	m, cache := open(), machine.KeyDir+"/.saltstrap-key-cache"
	machine.PutKey(testbed.Accepted, "web", string(long("web").Accepted.File()))
	machine.WriteFile("/usr/local/bin/date", strings.Replace(laterDate, "+ 60", "- 60", 1), 0o755)
	wantCodes(t, m.Write(t.Context(), master.Change{ID: "first", To: long("first")}), "done")
	if machine.Exists(cache) {
		t.Errorf("a file that can still change within its second was cached: %s", machine.ReadFile(cache))
	}

	machine.WriteFile("/usr/local/bin/date", laterDate, 0o755)
	wantCodes(t, m.Write(t.Context(), master.Change{ID: "second", To: long("second")}), "done")
	// Only a search that does not read the file believes this.
	machine.Run(`sed -i 's/^.../+++/' "$1"`, cache)
	if got, err := m.Holders(t.Context(), long("web").Accepted); err != nil || len(got) > 0 {
		t.Errorf("a cached file was read: %q, %v", got, err)
	}
}
