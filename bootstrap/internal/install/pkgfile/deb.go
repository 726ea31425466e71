package pkgfile

import (
	"compress/gzip"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"

	"saltstrap/internal/model"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

const (
	arMagic      = "!<arch>\n"
	arHeaderSize = 60
)

func readDeb(file *io.SectionReader) (model.PackageFile, error) {
	name, member, err := controlMember(file)
	if err != nil {
		return model.PackageFile{}, err
	}
	archive, err := Decompress(name, member)
	if err != nil {
		return model.PackageFile{}, err
	}
	defer func() { _ = archive.Close() }()
	control, err := tarMember(archive, "control")
	if err != nil {
		return model.PackageFile{}, err
	}
	fields := Fields(control)
	pkg := model.PackageFile{
		Name: fields["Package"], Version: fields["Version"], Arch: fields["Architecture"],
		Needs: relations(fields["Pre-Depends"] + "," + fields["Depends"]),
	}
	for _, provided := range relations(fields["Provides"]) {
		pkg.Provides = append(pkg.Provides, provided...)
	}
	return pkg, nil
}

// controlMember also walks on to the data member, to notice a file that was cut short.
func controlMember(file *io.SectionReader) (name string, control io.Reader, err error) {
	header := make([]byte, arHeaderSize)
	if _, err := file.ReadAt(header, 0); err != nil || !strings.HasPrefix(string(header), arMagic) {
		return "", nil, errors.New("it is not an ar archive")
	}
	for offset := int64(len(arMagic)); ; {
		_, readErr := file.ReadAt(header, offset)
		offset += arHeaderSize
		size, err := strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
		if readErr != nil || err != nil || size < 0 || offset+size > file.Size() {
			return "", nil, errCutShort
		}
		switch member := strings.TrimRight(string(header[:16]), " /"); {
		case strings.HasPrefix(member, "control.tar"):
			name, control = member, io.NewSectionReader(file, offset, size)
		case strings.HasPrefix(member, "data.tar") && control != nil:
			return name, control, nil
		}
		offset += size + size%2
	}
}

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

// Fields parses one paragraph of a Debian control file.
func Fields(paragraph string) map[string]string {
	lines := map[string][]string{}
	var name string
	for line := range strings.Lines(paragraph) {
		if line[0] != ' ' && line[0] != '\t' {
			name, line, _ = strings.Cut(line, ":")
		}
		lines[name] = append(lines[name], strings.TrimSpace(line))
	}
	fields := make(map[string]string, len(lines))
	for name, value := range lines {
		fields[name] = strings.Join(value, "\n")
	}
	return fields
}

// relations reduces "a (>= 1) | b:any, c" to its names.
func relations(field string) [][]string {
	var all [][]string
	for relation := range strings.SplitSeq(field, ",") {
		var names []string
		for alternative := range strings.SplitSeq(relation, "|") {
			if name := before(strings.TrimSpace(alternative), " \n(:"); name != "" {
				names = append(names, name)
			}
		}
		if names != nil {
			all = append(all, names)
		}
	}
	return all
}

func before(text, anyOf string) string {
	if i := strings.IndexAny(text, anyOf); i >= 0 {
		return text[:i]
	}
	return text
}
