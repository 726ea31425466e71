// Package pkgfile reads what deb, rpm, apk and onedir files say about themselves.
package pkgfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Format is a kind of package file.
type Format string

// The formats that Salt comes in.
const (
	Deb    Format = "deb"
	RPM    Format = "rpm"
	APK    Format = "apk"
	Onedir Format = "onedir"
)

// AnyArch is the architecture of a package that runs everywhere.
const AnyArch = "all"

// maxMetadata bounds what is read of a package's description.
const maxMetadata = 64 << 20

var onedirName = regexp.MustCompile(`^salt-(\d.*)-onedir-linux-(\w+)\.tar\.xz$`)

// Package describes one file.
type Package struct {
	Path   string
	Format Format
	// Version is spelled as the package manager does, and Arch as Go does.
	Name, Version, Arch string
	// Needs lists requirements. Any one name of each will do.
	Needs    [][]string
	Provides []string
}

// FormatOf tells a package by its file name. It returns "" for other files.
func FormatOf(name string) Format {
	switch extension := Format(strings.TrimPrefix(filepath.Ext(name), ".")); {
	case strings.HasPrefix(name, "."), strings.HasSuffix(name, ".src.rpm"):
		return ""
	case onedirName.MatchString(name):
		return Onedir
	case extension == Deb, extension == RPM, extension == APK:
		return extension
	}
	return ""
}

// Read describes a file that FormatOf recognises.
func Read(path string) (Package, error) {
	file, err := os.Open(path) //nolint:gosec // The operator names the directory.
	if err != nil {
		return Package{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return Package{}, err
	}
	content := io.NewSectionReader(file, 0, info.Size())

	var pkg Package
	format := FormatOf(info.Name())
	switch format {
	case Deb:
		pkg, err = readDeb(content)
	case RPM:
		pkg, err = readRPM(content)
	case APK:
		pkg, err = readAPK(content)
	case Onedir:
		pkg, err = readOnedir(content, info.Name())
	}
	if err == nil && (pkg.Name == "" || pkg.Version == "") {
		err = errors.New("it has no name or no version")
	}
	if err != nil {
		return Package{}, fmt.Errorf("%s is not a whole %s package: %w", path, format, err)
	}
	pkg.Path, pkg.Format, pkg.Arch = path, format, Arch(pkg.Arch)
	return pkg, nil
}

// Arch spells the architectures that Salt is built for as Go does.
func Arch(name string) string {
	switch name {
	case "x86_64":
		return "amd64"
	case "aarch64":
		return "arm64"
	case "noarch":
		return AnyArch
	}
	return name
}
