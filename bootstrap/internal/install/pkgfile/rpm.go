package pkgfile

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/sassoftware/go-rpmutils"

	"saltstrap/internal/model"
)

func readRPM(file *io.SectionReader) (model.PackageFile, error) {
	header, err := rpmutils.ReadHeader(bufio.NewReader(file))
	if err != nil {
		return model.PackageFile{}, err
	}
	// Packages in rpm 6's own format do not say how long they are.
	size, err := header.GetUint64Fallback(rpmutils.SIG_SIZE, rpmutils.SIG_LONGSIGSIZE)
	if err == nil && uint64(header.GetRange().Start)+size > uint64(file.Size()) {
		return model.PackageFile{}, errCutShort
	}
	return describeRPM(header)
}

func describeRPM(header *rpmutils.RpmHeader) (model.PackageFile, error) {
	id, err := header.GetNEVRA()
	if err != nil {
		return model.PackageFile{}, err
	}
	pkg := model.PackageFile{Name: id.Name, Version: id.Version + "-" + id.Release, Arch: id.Arch}
	// A package may lack any of these tags.
	pkg.Unpacked, _ = header.InstalledSize()
	pkg.Provides, _ = header.GetStrings(rpmutils.PROVIDENAME)
	requirements, _ := header.GetStrings(rpmutils.REQUIRENAME)
	for _, name := range requirements {
		if !strings.HasPrefix(name, "rpmlib(") {
			pkg.Needs = append(pkg.Needs, []string{name})
		}
	}
	return pkg, nil
}

// VerifyRPM describes an rpm, and fails unless one of the keys has signed both its header and its payload.
func VerifyRPM(file io.Reader, keys openpgp.EntityList) (model.PackageFile, error) {
	header, signatures, err := rpmutils.Verify(bufio.NewReader(file), keys)
	if err != nil {
		return model.PackageFile{}, err
	}
	// The library accepts a package with no signature, and one whose payload has only a checksum that nobody signed.
	coversPayload := func(signature *rpmutils.Signature) bool {
		signedDigest := header.HasTag(rpmutils.PAYLOADDIGEST) && header.HasTag(rpmutils.PAYLOADDIGESTALGO)
		return signature.Signer != nil && (!signature.HeaderOnly || signedDigest)
	}
	if !slices.ContainsFunc(signatures, coversPayload) {
		return model.PackageFile{}, errors.New("it is not signed")
	}
	return describeRPM(header)
}
