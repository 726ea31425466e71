package hostkey

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"saltstrap/internal/fault"
)

func key(seed byte) ssh.PublicKey {
	public, _ := ssh.NewPublicKey(ed25519.NewKeyFromSeed(append(make([]byte, 31), seed)).Public())
	return public
}

// line is a line of known_hosts.
func line(names string, seed byte) string {
	return names + " " + string(ssh.MarshalAuthorizedKey(key(seed)))
}

func knownHosts(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "known_hosts")
	if err := os.WriteFile(path, []byte(text), 0o640); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// verdict returns the code of the refusal, or "".
func verdict(store *Store, query Query, seed byte) fault.Code {
	check, err := store.Check(query)
	if err == nil {
		err = check.Verify("", nil, key(seed))
	}
	if err != nil {
		return fault.CodeOf(err)
	}
	return ""
}

func TestFilesAsPeopleHaveThem(t *testing.T) {
	for text, want := range map[string]fault.Code{
		line("[web]:2222", 1):                                   "",
		line("other,[WEB]:2222", 1):                             "",
		line("[w?b]:*", 1):                                      "",
		line(knownhosts.HashHostname("[web]:2222"), 1):          "",
		line("[web]:2222", 2) + line("[web]:2222", 1):           "",
		"# note\n\nrubbish\nx ssh-dss !\n" + line("*", 1):       "",
		strings.ReplaceAll(line(" *", 1), "\n", " a b c d\r\n"): "",
		line("web", 1):                                          fault.HostKeyUnknown,
		line("*,![web]:2222", 1):                                fault.HostKeyUnknown,
		line("@cert-authority *", 1):                            fault.HostKeyUnknown,
		line("[web]:2222", 2):                                   fault.HostKeyChanged,
		line("[web]:2222", 1) + line("@revoked *", 1):           fault.HostKeyRevoked,
	} {
		query := Query{Host: "Web", Port: 2222, Policy: "strict", GlobalFiles: []string{knownHosts(t, text)}}
		if got := verdict(&Store{}, query, 1); got != want {
			t.Errorf("got %q, want %q for\n%s", got, want, text)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for _, query := range []Query{{Policy: "yes"}, {Pin: "AAAA"}, {File: t.TempDir()}} {
		if got := verdict(&Store{}, query, 1); got != fault.HostKeySetting {
			t.Errorf("%+v: got %q", query, got)
		}
	}
}

func TestConcurrentRunsRecordEachKeyOnce(t *testing.T) {
	const hosts = 50
	path := knownHosts(t, strings.TrimSpace(line("first", 0))+" no final newline")
	var all sync.WaitGroup
	for _, store := range []*Store{{}, {}, {}} {
		for i := range byte(hosts) {
			all.Go(func() {
				if got := verdict(store, Query{Host: fmt.Sprint("web", i), Port: 22, File: path}, i); got != "" {
					t.Error(got)
				}
			})
		}
	}
	all.Wait()
	text := read(t, path)
	for i := range byte(hosts) {
		if strings.Count(text, "\n"+line(fmt.Sprint("web", i), i)) != 1 {
			t.Fatalf("web%d is not once in\n%s", i, text)
		}
	}
}

func TestReplacingKeepsEverythingElse(t *testing.T) {
	others := "# note\nrubbish\n" + line("db", 2) + line("@cert-authority *", 3)
	target := knownHosts(t, line("web", 1)+line("a,web,b", 1)+line("w*", 1)+others)
	link := target + ".link"
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	if got := verdict(&Store{}, Query{Host: "web", Port: 22, File: link, Replace: true}, 9); got != "" {
		t.Fatal(got)
	}
	if got, want := read(t, target), line("a,b", 1)+line("w*,!web", 1)+others+line("web", 9); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestHashedFileStaysHashed(t *testing.T) {
	path := knownHosts(t, line(knownhosts.HashHostname("[2001:db8::1]:23"), 1))
	if got := verdict(&Store{}, Query{Host: "2001:db8::1", Port: 23, File: path, Replace: true}, 2); got != "" {
		t.Fatal(got)
	}
	found, err := exec.Command("ssh-keygen", "-F", "[2001:db8::1]:23", "-f", path).Output()
	text := read(t, path)
	if err != nil || !strings.HasSuffix(string(found), line("", 2)) || !strings.HasPrefix(text, "|1|") || strings.Count(text, "\n") != 1 {
		t.Errorf("ssh-keygen found %q (%v) in\n%s", found, err, text)
	}
}

func TestKeyThatCannotBeRecordedHoldsForTheRun(t *testing.T) {
	store, query := &Store{}, Query{Host: "web", Port: 22, File: knownHosts(t, "") + "/below-a-file"}
	check, err := store.Check(query)
	if err != nil {
		t.Fatal(err)
	}
	if err := check.Verify("", nil, key(1)); err != nil || !strings.Contains(fmt.Sprint(check.Notes()), "could not record") {
		t.Errorf("got %v and notes %q", err, check.Notes())
	}
	if got := verdict(store, query, 2); got != fault.HostKeyChanged {
		t.Errorf("another key got %q", got)
	}
}

// BenchmarkHashedFile checks one host against 20,000 hashed lines.
func BenchmarkHashedFile(b *testing.B) {
	const lines = 20000
	keys, text := make([]ssh.PublicKey, lines), []byte{}
	for i := range keys {
		keys[i], _ = ssh.NewPublicKey(ed25519.PublicKey(fmt.Appendf(nil, "%032d", i)))
		text = fmt.Appendf(text, "%s %s", knownhosts.HashHostname(fmt.Sprint("known", i)), ssh.MarshalAuthorizedKey(keys[i]))
	}
	path := knownHosts(b, string(text))
	for _, prefix := range []string{"known", "new"} {
		b.Run(prefix, func(b *testing.B) {
			store, next := &Store{}, atomic.Int64{}
			_, _ = store.Check(Query{File: path})
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					i := next.Add(1) % lines
					check, _ := store.Check(Query{Host: fmt.Sprint(prefix, i), Port: 22, File: path, Policy: "strict"})
					if err := check.Verify("", nil, keys[i]); (err == nil) != (prefix == "known") {
						b.Error(prefix, err)
					}
				}
			})
		})
	}
}

func TestKnownKeyNeedsNoSearchOfHashedNames(t *testing.T) {
	store, path := &Store{}, knownHosts(t, line(knownhosts.HashHostname("web"), 1)+line(knownhosts.HashHostname("db"), 2))
	if got := verdict(store, Query{Host: "web", Port: 22, File: path}, 1); got != "" {
		t.Error(got)
	}
	if _, searched := store.files[path].hashedKeys.found.Load("web"); searched {
		t.Error("every line was hashed")
	}
	if got := verdict(store, Query{Host: "web", Port: 22, File: path}, 2); got != fault.HostKeyChanged {
		t.Errorf("another host's key got %q", got)
	}
}
