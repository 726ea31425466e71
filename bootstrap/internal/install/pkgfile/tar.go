package pkgfile

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"saltstrap/internal/model"
)

// TarballRatio is how many times its size a onedir tarball is taken to fill once it is unpacked.
const TarballRatio = 7

var errCutShort = errors.New("it is cut short")

// Decompress reads a stream that is compressed as the end of its name says.
func Decompress(name string, r io.Reader) (io.ReadCloser, error) {
	switch path.Ext(name) {
	case ".gz":
		return gzip.NewReader(r)
	case ".xz":
		plain, err := xz.NewReader(r)
		return io.NopCloser(plain), err
	case ".zst":
		plain, err := zstd.NewReader(r)
		if err != nil {
			return nil, err
		}
		return plain.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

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
		case "size":
			pkg.Unpacked, _ = strconv.ParseInt(value, 10, 64) // Without it, the check for room asks for less.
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

func before(text, anyOf string) string {
	if i := strings.IndexAny(text, anyOf); i >= 0 {
		return text[:i]
	}
	return text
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
