package pkgfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"strings"

	"saltstrap/internal/model"
)

// Numbers from rpm's description of its file format.
const (
	rpmLeadSize    = 96
	rpmHeaderMagic = "\x8e\xad\xe8\x01"
	rpmIntroSize   = 16
	rpmEntrySize   = 16

	sigHeaderDSA = 267
	sigHeaderRSA = 268
	sigSize      = 1000
	sigWholeRSA  = 1002

	tagName          = 1000
	tagVersion       = 1001
	tagRelease       = 1002
	tagArch          = 1022
	tagProvides      = 1047
	tagRequires      = 1049
	tagPayloadSHA256 = 5092
)

type rpmHeader struct {
	raw     []byte
	entries map[uint32]rpmEntry
}

// rpmEntry holds the header's data from the entry's offset on.
type rpmEntry struct {
	data  []byte
	count int
}

func readRPMHeader(file *io.SectionReader, offset int64) (rpmHeader, error) {
	intro := make([]byte, rpmIntroSize)
	if _, err := file.ReadAt(intro, offset); err != nil || string(intro[:4]) != rpmHeaderMagic {
		return rpmHeader{}, errors.New("it has no rpm header")
	}
	indexEnd := rpmIntroSize + rpmEntrySize*int64(binary.BigEndian.Uint32(intro[8:]))
	size := indexEnd + int64(binary.BigEndian.Uint32(intro[12:]))
	if size > maxMetadata || offset+size > file.Size() {
		return rpmHeader{}, errCutShort
	}
	header := rpmHeader{raw: make([]byte, size), entries: map[uint32]rpmEntry{}}
	if _, err := file.ReadAt(header.raw, offset); err != nil {
		return rpmHeader{}, err
	}
	for index := header.raw[rpmIntroSize:indexEnd]; len(index) > 0; index = index[rpmEntrySize:] {
		if start := indexEnd + int64(binary.BigEndian.Uint32(index[8:])); start <= size {
			header.entries[binary.BigEndian.Uint32(index)] = rpmEntry{header.raw[start:], int(binary.BigEndian.Uint32(index[12:]))}
		}
	}
	return header, nil
}

func (h rpmHeader) texts(tag uint32) []string {
	var texts []string
	entry := h.entries[tag]
	for rest := entry.data; len(texts) < entry.count && len(rest) > 0; {
		var text []byte
		text, rest, _ = bytes.Cut(rest, []byte{0})
		texts = append(texts, string(text))
	}
	return texts
}

func (h rpmHeader) text(tag uint32) string { return strings.Join(h.texts(tag), "") }

func (h rpmHeader) blob(tag uint32) []byte {
	entry := h.entries[tag]
	return entry.data[:min(entry.count, len(entry.data))]
}

type rpmFile struct {
	signatures, header rpmHeader
	payload            io.Reader
}

func openRPM(file *io.SectionReader) (rpmFile, error) {
	signatures, err := readRPMHeader(file, rpmLeadSize)
	if err != nil {
		return rpmFile{}, err
	}
	start := int64(rpmLeadSize+len(signatures.raw)+7) &^ 7
	if size := signatures.entries[sigSize].data; len(size) >= 4 && start+int64(binary.BigEndian.Uint32(size)) > file.Size() {
		return rpmFile{}, errCutShort
	}
	header, err := readRPMHeader(file, start)
	start += int64(len(header.raw))
	return rpmFile{signatures, header, io.NewSectionReader(file, start, file.Size()-start)}, err
}

func readRPM(file *io.SectionReader) (model.PackageFile, error) {
	rpm, err := openRPM(file)
	if err != nil {
		return model.PackageFile{}, err
	}
	return rpm.describe(), nil
}

func (rpm rpmFile) describe() model.PackageFile {
	pkg := model.PackageFile{
		Name:     rpm.header.text(tagName),
		Version:  rpm.header.text(tagVersion) + "-" + rpm.header.text(tagRelease),
		Arch:     rpm.header.text(tagArch),
		Provides: rpm.header.texts(tagProvides),
	}
	for _, name := range rpm.header.texts(tagRequires) {
		if !strings.HasPrefix(name, "rpmlib(") {
			pkg.Needs = append(pkg.Needs, []string{name})
		}
	}
	return pkg
}

// Verifier checks a detached OpenPGP signature.
type Verifier func(signed, signature io.Reader) error

// VerifyRPM describes an rpm, and fails unless a signature that verify accepts
// covers both its header and its payload.
func VerifyRPM(file *io.SectionReader, verify Verifier) (model.PackageFile, error) {
	rpm, err := openRPM(file)
	if err != nil {
		return model.PackageFile{}, err
	}
	return rpm.describe(), rpm.verify(verify)
}

func (rpm rpmFile) verify(verify Verifier) error {
	header := bytes.NewReader(rpm.header.raw)
	if signature := rpm.signatures.blob(sigWholeRSA); len(signature) > 0 {
		return verify(io.MultiReader(header, rpm.payload), bytes.NewReader(signature))
	}
	// Newer packages sign only the header, which holds the payload's digest.
	signature := rpm.signatures.blob(sigHeaderRSA)
	if len(signature) == 0 {
		signature = rpm.signatures.blob(sigHeaderDSA)
	}
	if len(signature) == 0 {
		return errors.New("it is not signed")
	}
	if err := verify(header, bytes.NewReader(signature)); err != nil {
		return err
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, rpm.payload); err != nil {
		return err
	}
	if hex.EncodeToString(digest.Sum(nil)) != rpm.header.text(tagPayloadSHA256) {
		return errors.New("its content differs from what was signed")
	}
	return nil
}
