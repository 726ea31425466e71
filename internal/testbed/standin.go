package testbed

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// StandInVersions are the versions that tests can expect of the stand-in Salt.
var StandInVersions = []string{"3006.9", "3007.1", "3007.8", "3008.0"}

const onedir = "/opt/saltstack/salt/"

// A Package is one of the stand-in's packages, in no particular format.
type Package struct {
	Name    string
	Version string
	Depends []string // packages of the same version
	Files   []File
}

// A File is a package's regular file, link (with Link), or directory (with fs.ModeDir).
type File struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
	Link    string
	Config  bool
}

//go:embed packaging
var packaging embed.FS

func packagingFile(name, daemon string) []byte {
	text, err := packaging.ReadFile("packaging/" + name)
	if err != nil {
		panic(err)
	}
	return []byte(strings.ReplaceAll(string(text), "@DAEMON@", daemon))
}

var standInProgram = sync.OnceValues(func() ([]byte, error) {
	path, err := goBuild("saltstrap/fixtures/standin")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(filepath.Dir(path))
	return os.ReadFile(path)
})

// StandIn returns salt-common, salt-minion and salt-master of a version. What
// salt-common has under /opt/saltstack/salt works alone, like Salt's onedir.
func StandIn(version string) ([]Package, error) {
	program, err := standInProgram()
	if err != nil {
		return nil, err
	}
	common := Package{Name: "salt-common", Version: version, Files: []File{
		{Path: onedir + "salt-minion", Mode: 0o755, Content: program},
		{Path: onedir + "VERSION", Mode: 0o644, Content: []byte(version + "\n")},
		launcher("salt-call"),
	}}
	for _, name := range []string{"salt", "salt-call", "salt-key", "salt-master"} {
		common.Files = append(common.Files, File{Path: onedir + name, Link: "salt-minion"})
	}
	minion := daemonPackage("minion", version, "#master: salt\n")
	master := daemonPackage("master", version, "user: salt\n")
	master.Files = append(master.Files, launcher("salt"), launcher("salt-key"))
	python, err := pythonFiles()
	master.Files = append(master.Files, python...)
	return []Package{common, minion, master}, err
}

// pythonFiles are the part of Salt's Python API that saltstrap uses on a master.
func pythonFiles() ([]File, error) {
	const modules = "packaging/python/"
	files := []File{{Path: onedir + "bin/python3", Mode: 0o755, Content: packagingFile("python.sh", "")}}
	err := fs.WalkDir(packaging, modules+"salt", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := packaging.ReadFile(name)
		files = append(files, File{Path: onedir + "lib/" + strings.TrimPrefix(name, modules), Mode: 0o644, Content: content})
		return err
	})
	return files, err
}

func launcher(name string) File { return File{Path: "/usr/bin/" + name, Link: onedir + name} }

func daemonPackage(role, version, config string) Package {
	name := "salt-" + role
	return Package{Name: name, Version: version, Depends: []string{"salt-common"}, Files: []File{
		launcher(name),
		{Path: "/etc/salt/" + role, Mode: 0o644, Content: []byte(config), Config: true},
		{Path: "/etc/salt/" + role + ".d", Mode: fs.ModeDir | 0o755},
		{Path: "/etc/init.d/" + name, Mode: 0o755, Content: packagingFile("init.sh", name), Config: true},
		{Path: "/lib/systemd/system/" + name + ".service", Mode: 0o644, Content: packagingFile("daemon.service", name)},
	}}
}

// WriteTree writes the package's files under dir.
func (p Package) WriteTree(dir string) error {
	for _, file := range p.Files {
		if err := file.write(filepath.Join(dir, file.Path)); err != nil {
			return err
		}
	}
	return nil
}

func (f File) write(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	switch {
	case f.Link != "":
		return os.Symlink(f.Link, path)
	case f.Mode.IsDir():
		return os.MkdirAll(path, f.Mode.Perm())
	default:
		return os.WriteFile(path, f.Content, f.Mode)
	}
}
