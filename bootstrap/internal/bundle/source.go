package bundle

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"pault.ag/go/debian/control"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/bootstrap/internal/install/upstream"
	"saltstrap/internal/model"
	"saltstrap/internal/saltrepo"
	"saltstrap/internal/saltversion"
)

// maxIndex bounds an index once it is decompressed.
const maxIndex = 256 << 20

// source reads a repository's indexes, each once.
type source struct {
	repository saltrepo.Repository
	client     upstream.Client
	keys       openpgp.EntityList
	// debSums holds the checksums that the signed release file gives for apt's indexes.
	debSums map[string]string
	rpms    []file
}

// loadKeys trusts what a host would: Salt's key, and the one that a mirror publishes.
func (s *source) loadKeys(ctx context.Context, mirrorKey string) (err error) {
	if s.keys, err = openpgp.ReadArmoredKeyRing(strings.NewReader(upstream.Key)); err != nil || mirrorKey == "" {
		return err
	}
	if text, err := s.client.Get(ctx, mirrorKey); err == nil {
		keys, _ := openpgp.ReadArmoredKeyRing(bytes.NewReader(text)) // Without a key, Salt's must do.
		s.keys = append(s.keys, keys...)
	}
	return nil
}

// index fetches and decompresses an index. An empty sum is not checked.
func (s *source) index(ctx context.Context, url, sum string) ([]byte, error) {
	packed, err := s.client.Get(ctx, url)
	if err != nil {
		return nil, err
	}
	if sum != "" {
		if err := upstream.CheckSum(bytes.NewReader(packed), url, sum); err != nil {
			return nil, err
		}
	}
	var text []byte
	plain, err := pkgfile.Decompress(url, bytes.NewReader(packed))
	if err == nil {
		defer plain.Close()
		text, err = io.ReadAll(io.LimitReader(plain, maxIndex))
	}
	if err != nil {
		return nil, upstream.Untrusted("%s is damaged: %w", url, err)
	}
	return text, nil
}

// release returns the signed text of apt's release file, in either of its forms.
func (s *source) release(ctx context.Context, suite string) ([]byte, error) {
	text, err := s.client.Get(ctx, suite+"InRelease")
	if errors.Is(err, upstream.ErrNotFound) {
		return s.detachedRelease(ctx, suite)
	} else if err != nil {
		return nil, err
	}
	block, _ := clearsign.Decode(text)
	if block == nil {
		return nil, upstream.Untrusted("%sInRelease is not signed", suite)
	}
	if _, err := block.VerifySignature(s.keys, nil); err != nil {
		return nil, upstream.Untrusted("%sInRelease failed verification: %w", suite, err)
	}
	return block.Plaintext, nil
}

func (s *source) detachedRelease(ctx context.Context, suite string) ([]byte, error) {
	text, err := s.client.Get(ctx, suite+"Release")
	if err != nil {
		return nil, err
	}
	signature, err := s.client.Get(ctx, suite+"Release.gpg")
	if err == nil {
		_, err = openpgp.CheckArmoredDetachedSignature(s.keys, bytes.NewReader(text), bytes.NewReader(signature), nil)
	} else if !errors.Is(err, upstream.ErrNotFound) {
		return nil, err
	}
	if err != nil {
		return nil, upstream.Untrusted("%sRelease failed verification: %v", suite, err)
	}
	return text, nil
}

func (s *source) debIndex(ctx context.Context, arch string) ([]byte, error) {
	suite := s.repository.Debs() + "/dists/stable/"
	if s.debSums == nil {
		release, err := s.release(ctx, suite)
		if err != nil {
			return nil, err
		}
		var listing struct {
			SHA256 []control.SHA256FileHash `delim:"\n" strip:"\n\r\t "`
		}
		if err := control.Unmarshal(&listing, bytes.NewReader(release)); err != nil {
			return nil, upstream.Untrusted("the release file in %s is damaged: %w", suite, err)
		}
		s.debSums = map[string]string{}
		for _, listed := range listing.SHA256 {
			s.debSums[listed.Filename] = listed.Hash
		}
	}
	name := "main/binary-" + arch + "/Packages"
	for _, compression := range []string{".gz", ".xz", ""} {
		if sum := s.debSums[name+compression]; sum != "" {
			return s.index(ctx, suite+name+compression, sum)
		}
	}
	return nil, upstream.NotFound(suite + name)
}

func (s *source) findDebs(ctx context.Context, want saltversion.Want, arch string) ([]file, error) {
	text, err := s.debIndex(ctx, arch)
	if err != nil {
		return nil, err
	}
	var debs []struct{ Package, Version, Architecture, Filename, SHA256 string }
	if err := control.Unmarshal(&debs, bytes.NewReader(text)); err != nil {
		return nil, upstream.Untrusted("the list of debs for %s in %s is damaged: %w", arch, s.repository.Debs(), err)
	}
	var index []file
	for _, deb := range debs {
		index = append(index, file{
			name: deb.Package, version: deb.Version, arch: deb.Architecture,
			url: s.repository.Debs() + "/" + deb.Filename, sha256: deb.SHA256,
		})
	}
	return s.minionAndBase(index, "salt-common", want, model.Deb, arch)
}

type location struct {
	Href string `xml:"href,attr"`
}

func (s *source) rpmXML(ctx context.Context, path string, document any) error {
	url := s.repository.RPMs() + "/" + path
	text, err := s.index(ctx, url, "")
	if err != nil {
		return err
	}
	if err := xml.Unmarshal(text, document); err != nil {
		return upstream.Untrusted("%s is damaged: %w", url, err)
	}
	return nil
}

// rpmIndex need not be verified, since every rpm is.
func (s *source) rpmIndex(ctx context.Context) ([]file, error) {
	var contents struct {
		Data []struct {
			Type     string   `xml:"type,attr"`
			Location location `xml:"location"`
		} `xml:"data"`
	}
	var primary struct {
		Packages []struct {
			Name    string `xml:"name"`
			Arch    string `xml:"arch"`
			Version struct {
				Version string `xml:"ver,attr"`
				Release string `xml:"rel,attr"`
			} `xml:"version"`
			Location location `xml:"location"`
		} `xml:"package"`
	}
	if err := s.rpmXML(ctx, "repodata/repomd.xml", &contents); err != nil {
		return nil, err
	}
	for _, data := range contents.Data {
		if data.Type != "primary" {
			continue
		}
		if err := s.rpmXML(ctx, data.Location.Href, &primary); err != nil {
			return nil, err
		}
	}
	var index []file
	for _, p := range primary.Packages {
		index = append(index, file{
			name: p.Name, version: p.Version.Version + "-" + p.Version.Release, arch: pkgfile.Arch(p.Arch),
			url: s.repository.RPMs() + "/" + p.Location.Href,
		})
	}
	return index, nil
}

func (s *source) findRPMs(ctx context.Context, want saltversion.Want, arch string) (files []file, err error) {
	if s.rpms == nil {
		if s.rpms, err = s.rpmIndex(ctx); err != nil {
			return nil, err
		}
	}
	return s.minionAndBase(s.rpms, "salt", want, model.RPM, arch)
}

func (s *source) findTarball(ctx context.Context, want saltversion.Want, arch string) ([]file, error) {
	tarball, err := upstream.FindTarball(ctx, s.repository, s.client.Get, want, arch)
	return []file{{version: tarball.Version, url: tarball.URL, sha256: tarball.SHA256}}, err
}
