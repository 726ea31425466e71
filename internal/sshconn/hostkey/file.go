package hostkey

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"saltstrap/internal/sshconn/sshconfig"
)

// entry is one line of a known_hosts file.
type entry struct {
	// marker is "", "cert-authority" or "revoked".
	marker string
	names  []string
	key    ssh.PublicKey
	path   string
	line   int
	// A hashed name is salt and hash.
	salt, hash []byte
}

func parseEntry(line []byte) (*entry, bool) {
	// The parser refuses comments of several words, which ssh allows.
	fields := bytes.Fields(line)
	keep := 3
	if bytes.HasPrefix(bytes.TrimSpace(line), []byte("@")) {
		keep++
	}
	marker, names, key, _, _, err := ssh.ParseKnownHosts(bytes.Join(fields[:min(keep, len(fields))], []byte(" ")))
	if err != nil {
		return nil, false // ssh skips such lines too
	}
	e := &entry{marker: marker, names: names, key: key}
	if hashed, ok := strings.CutPrefix(names[0], "|1|"); ok {
		salt, hash, _ := strings.Cut(hashed, "|")
		e.salt, _ = base64.StdEncoding.DecodeString(salt)
		e.hash, _ = base64.StdEncoding.DecodeString(hash)
	}
	return e, true
}

func (e *entry) matches(name string) bool {
	if e.hash == nil {
		return sshconfig.Matches(e.names, name)
	}
	mac := hmac.New(sha1.New, e.salt)
	mac.Write([]byte(name))
	return hmac.Equal(mac.Sum(nil), e.hash)
}

// file is a known_hosts file, indexed so that a fleet's lookups take linear time.
type file struct {
	path   string
	seen   fs.FileInfo
	byName map[string][]*entry
	// others have patterns, or a marker and a hashed name.
	others     []*entry
	hashedKeys *hashedKeys
	lines      int
	hashed     bool
	// unterminated is a last line without a newline.
	unterminated bool
}

func newFile(path string) *file {
	return &file{path: path, byName: map[string][]*entry{}, hashedKeys: &hashedKeys{byKey: map[string][]*entry{}, byType: map[string]int{}}}
}

// refresh reads the file if somebody else has changed it.
func (f *file) refresh() error {
	info, err := os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	if err != nil || (f.seen != nil && info.Size() == f.seen.Size() && info.ModTime().Equal(f.seen.ModTime())) {
		return err
	}
	text, err := os.ReadFile(f.path)
	if err != nil {
		return err
	}
	*f = *newFile(f.path)
	f.seen, f.unterminated = info, len(text) > 0 && !bytes.HasSuffix(text, []byte("\n"))
	for line := range bytes.Lines(text) {
		f.index(line)
	}
	return nil
}

func (f *file) index(line []byte) {
	f.lines++
	e, ok := parseEntry(line)
	if !ok {
		return
	}
	e.path, e.line = f.path, f.lines
	f.hashed = f.hashed || e.hash != nil
	if e.hash != nil && isPlain(e) {
		f.hashedKeys.add(e)
		return
	}
	if e.hash != nil || strings.ContainsAny(strings.Join(e.names, ""), "*?!") {
		f.others = append(f.others, e)
		return
	}
	for _, name := range e.names {
		name = strings.ToLower(name)
		f.byName[name] = append(f.byName[name], e)
	}
}

// lookup leaves out the hashed names unless it is given the key that the machine showed.
func (f *file) lookup(name string, shown ssh.PublicKey) []*entry {
	found := slices.Concat(f.byName[name], matching(f.others, name))
	if shown != nil {
		found = append(found, f.hashedKeys.lookup(name, shown)...)
	}
	return found
}

// lock keeps other runs from writing. It is on the directory, since forget replaces the file.
func (f *file) lock() (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return nil, err
	}
	directory, err := os.Open(filepath.Dir(f.path))
	if err != nil {
		return nil, err
	}
	// Where a file system has no locks, appending is still safe.
	_ = syscall.Flock(int(directory.Fd()), syscall.LOCK_EX)
	return func() {
		// A child between fork and exec would keep a lock that was merely closed.
		_ = syscall.Flock(int(directory.Fd()), syscall.LOCK_UN)
		_ = directory.Close()
	}, nil
}

// add hashes the name if the file has hashed names.
func (f *file) add(name string, key ssh.PublicKey) error {
	// Even if the line cannot be written, this run holds the machine to it.
	f.lines++
	f.byName[name] = append(f.byName[name], &entry{key: key, path: f.path, line: f.lines})
	if f.hashed {
		name = knownhosts.HashHostname(name)
	}
	line := append([]byte(name+" "), ssh.MarshalAuthorizedKey(key)...)
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if f.unterminated {
		line, f.unterminated = append([]byte("\n"), line...), false
	}
	_, err = out.Write(line)
	f.seen, _ = out.Stat()
	return errors.Join(err, out.Close())
}

// forget removes a name's plain keys. Other names on the same line keep theirs.
func (f *file) forget(name string) error {
	path, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var kept []byte
	for line := range bytes.Lines(text) {
		kept = append(kept, without(line, name)...)
	}
	if err := replaceFile(path, kept); err != nil {
		return err
	}
	hashed := f.hashed
	f.seen = nil
	err = f.refresh()
	f.hashed = hashed
	return err
}

func without(line []byte, name string) []byte {
	e, ok := parseEntry(line)
	if !ok || e.marker != "" || !e.matches(name) {
		return line
	}
	others := slices.DeleteFunc(slices.Clone(e.names), func(other string) bool { return strings.EqualFold(other, name) })
	if e.hash != nil || len(others) == 0 {
		return nil
	}
	if sshconfig.Matches(others, name) {
		others = append(others, "!"+name)
	}
	return bytes.Replace(line, []byte(strings.Join(e.names, ",")), []byte(strings.Join(others, ",")), 1)
}

func replaceFile(path string, text []byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(path), ".known_hosts-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(next.Name()) }()
	if owner, ok := info.Sys().(*syscall.Stat_t); ok {
		_ = next.Chown(int(owner.Uid), int(owner.Gid)) // only root can, and only root needs to
	}
	_, err = next.Write(text)
	if err := errors.Join(err, next.Chmod(info.Mode().Perm()), next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}
