package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"saltstrap/internal/saltrepo"
	"saltstrap/internal/saltversion"
)

const onedirPath = "/saltproject-generic/onedir"

var sha256Digits = regexp.MustCompile(`^[0-9a-f]{64}\b`)

// Getter fetches a small document. Its error wraps ErrNotFound if the server has none.
type Getter func(ctx context.Context, url string) ([]byte, error)

// Tarball is one onedir archive in a repository.
type Tarball struct{ Version, Name, URL, SHA256 string }

// FindTarball chooses a onedir archive and looks up its checksum. Salt publishes
// versions and checksums through Artifactory's storage API. A mirror without it
// needs an exact version, and a .sha256 file beside the archive.
func FindTarball(ctx context.Context, r saltrepo.Repository, get Getter, want saltversion.Want, arch string) (Tarball, error) {
	offers, err := onedirVersions(ctx, r, get)
	if errors.Is(err, ErrNotFound) && want.Exact() != "" {
		offers, err = []string{want.Exact()}, nil
	}
	if err != nil {
		return Tarball{}, err
	}
	chosen, found := want.Choose(offers)
	if !found {
		return Tarball{}, saltrepo.Lacks(r.String(), "onedir tarball", want, offers)
	}
	if arch == "amd64" {
		arch = saltrepo.MachineName(arch)
	}
	name := "salt-" + chosen + "-onedir-linux-" + arch + ".tar.xz"
	path := onedirPath + "/" + chosen + "/" + name
	sum, err := checksum(ctx, r, get, path)
	return Tarball{Version: chosen, Name: name, URL: string(r) + path, SHA256: sum}, err
}

type storageEntry struct {
	Children  []struct{ URI string }
	Checksums struct{ SHA256 string }
}

func storage(ctx context.Context, r saltrepo.Repository, get Getter, path string) (storageEntry, error) {
	var entry storageEntry
	url := string(r) + "/api/storage" + path
	body, err := get(ctx, url)
	if err != nil {
		return entry, err
	}
	if json.Unmarshal(body, &entry) != nil {
		return entry, NotFound(url)
	}
	return entry, nil
}

func onedirVersions(ctx context.Context, r saltrepo.Repository, get Getter) ([]string, error) {
	entry, err := storage(ctx, r, get, onedirPath)
	var versions []string
	for _, child := range entry.Children {
		if name := strings.Trim(child.URI, "/"); saltversion.Valid(name) && name == saltversion.Clean(name) {
			versions = append(versions, name)
		}
	}
	return versions, err
}

func checksum(ctx context.Context, r saltrepo.Repository, get Getter, path string) (string, error) {
	entry, err := storage(ctx, r, get, path)
	text := []byte(entry.Checksums.SHA256)
	if errors.Is(err, ErrNotFound) {
		text, err = get(ctx, string(r)+path+".sha256")
	}
	if err != nil {
		return "", err
	}
	if sum := sha256Digits.Find(text); sum != nil {
		return string(sum), nil
	}
	return "", Untrusted("%s publishes no SHA-256 checksum for %s", r, path)
}
