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

	"saltstrap/internal/model"
)

// maxMetadata bounds what is read of a package's description.
const maxMetadata = 64 << 20

var onedirName = regexp.MustCompile(`^salt-(\d.*)-onedir-linux-(\w+)\.tar\.xz$`)

// FormatOf tells a package by its file name. It returns "" for other files.
func FormatOf(name string) model.PackageFormat {
	switch extension := model.PackageFormat(strings.TrimPrefix(filepath.Ext(name), ".")); {
	case strings.HasPrefix(name, "."), strings.HasSuffix(name, ".src.rpm"):
		return ""
	case onedirName.MatchString(name):
		return model.Onedir
	case extension == model.Deb, extension == model.RPM, extension == model.APK:
		return extension
	}
	return ""
}

// Read describes a file that FormatOf recognises.
func Read(path string) (model.PackageFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return model.PackageFile{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return model.PackageFile{}, err
	}
	content := io.NewSectionReader(file, 0, info.Size())

	var pkg model.PackageFile
	format := FormatOf(info.Name())
	switch format {
	case model.Deb:
		pkg, err = readDeb(content)
	case model.RPM:
		pkg, err = readRPM(content)
	case model.APK:
		pkg, err = readAPK(content)
	case model.Onedir:
		pkg, err = readOnedir(content, info.Name())
	}
	if err == nil && (pkg.Name == "" || pkg.Version == "") {
		err = errors.New("it has no name or no version")
	}
	if err != nil {
		return model.PackageFile{}, fmt.Errorf("%s is not a whole %s package: %w", path, format, err)
	}
	pkg.Path, pkg.Size, pkg.Format, pkg.Arch = path, info.Size(), format, Arch(pkg.Arch)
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
		return model.AnyArch
	}
	return name
}
