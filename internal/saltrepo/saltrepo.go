// Package saltrepo knows the layout of Salt's package repository, which its mirrors share.
package saltrepo

import (
	"net/url"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/saltversion"
)

// OldestMajor is the first series that the official repository holds.
const OldestMajor = "3006"

// Official is Salt's own repository.
const Official Repository = "https://" + officialPlace

const officialPlace = "packages.broadcom.com/artifactory"

// Repository is a base URL without a trailing slash.
type Repository string

// At returns the repository at a mirror's URL, or Official for "".
func At(mirror string) (Repository, error) {
	if mirror == "" {
		return Official, nil
	}
	u, err := url.Parse(mirror)
	switch {
	case err != nil, u.Scheme != "https" && u.Scheme != "http", u.Host == "", u.RawQuery != "", u.Fragment != "":
		return "", fault.New(fault.BadMirror, "the mirror is not a plain http or https URL").
			WithHint("give the address above saltproject-deb, such as https://mirror.example.com/artifactory")
	case u.User != nil:
		return "", fault.New(fault.BadMirror, "the URL of the mirror %s holds a login, which every user of a host could read", u.Host).
			WithHint("add the mirror to the hosts' own sources and put -r in script_args, or use --packages")
	}
	return Repository(strings.TrimRight(u.String(), "/")), nil
}

// IsOfficial reports whether r is Salt's own repository, over http or https.
func (r Repository) IsOfficial() bool { return r == Official || r == "http://"+officialPlace }

func (r Repository) String() string {
	if r == Official {
		return "Salt's repository"
	}
	return string(r)
}

// Debs is the apt repository. Its suite is "stable" and its component "main".
func (r Repository) Debs() string { return string(r) + "/saltproject-deb" }

// RPMs is the dnf and zypper repository.
func (r Repository) RPMs() string { return string(r) + "/saltproject-rpm" }

// IsHTTPS reports whether a certificate can vouch for what comes from r.
func (r Repository) IsHTTPS() bool { return strings.HasPrefix(string(r), "https://") }

// MirrorKey is where a mirror that signs for itself publishes its key. It is empty
// for the official repository, which the built-in key alone vouches for, and unless the connection
// is authenticated: whoever could swap the packages could swap the key as well.
func (r Repository) MirrorKey(authenticated bool) string {
	if r.IsOfficial() || !authenticated {
		return ""
	}
	return string(r) + "/api/security/keypair/SaltProjectKey/public"
}

// MachineName spells amd64 and arm64 as rpm and apk do.
func MachineName(arch string) string {
	switch arch {
	case "amd64":
		return "x86_64"
	case "arm64":
		return "aarch64"
	}
	return arch
}

// Lacks is the error for a source that offers no version that is wanted.
func Lacks(source, what string, want saltversion.Want, offers []string) error {
	return fault.New(fault.VersionUnavailable, "%s has no %s %s; it offers %s", source, what, want, saltversion.List(offers)).
		WithHint("name a version that it offers with --salt-version, or use another source")
}
