package pkgfile

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"saltstrap/internal/model"
)

var errCutShort = errors.New("it is cut short")

func tarMember(r io.Reader, name string) (string, error) {
	archive := tar.NewReader(io.LimitReader(r, maxMetadata))
	for {
		header, err := archive.Next()
		if err != nil {
			return "", fmt.Errorf("looking for %s: %w", name, err)
		}
		if path.Clean(header.Name) == name {
			content, err := io.ReadAll(archive)
			return string(content), err
		}
	}
}

// readAPK relies on an apk's gzip streams adding up to one tar archive.
func readAPK(file io.Reader) (model.PackageFile, error) {
	archive, err := gzip.NewReader(file)
	if err != nil {
		return model.PackageFile{}, err
	}
	info, err := tarMember(archive, ".PKGINFO")
	var pkg model.PackageFile
	for line := range strings.Lines(info) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " = "); key {
		case "pkgname":
			pkg.Name = value
		case "pkgver":
			pkg.Version = value
		case "arch":
			pkg.Arch = value
		case "provides":
			pkg.Provides = append(pkg.Provides, before(value, "="))
		case "depend":
			if !strings.HasPrefix(value, "!") {
				pkg.Needs = append(pkg.Needs, []string{before(value, "<=>~")})
			}
		}
	}
	return pkg, err
}

// readOnedir goes by the name, and by the two bytes that end every xz stream.
func readOnedir(file *io.SectionReader, name string) (model.PackageFile, error) {
	const footer = "YZ"
	end := make([]byte, len(footer))
	if _, err := file.ReadAt(end, file.Size()-int64(len(end))); err != nil || string(end) != footer {
		return model.PackageFile{}, errCutShort
	}
	match := onedirName.FindStringSubmatch(name)
	return model.PackageFile{Name: "salt-minion", Version: match[1], Arch: match[2]}, nil
}
