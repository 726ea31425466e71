package model

import (
	"slices"
	"time"

	"saltstrap/internal/saltrepo"
	"saltstrap/internal/saltversion"
)

// PackageFormat is a kind of package file.
type PackageFormat string

// The formats that Salt comes in.
const (
	Deb    PackageFormat = "deb"
	RPM    PackageFormat = "rpm"
	APK    PackageFormat = "apk"
	Onedir PackageFormat = "onedir"
)

// Origin says how a minion was installed.
type Origin string

// FromOnedir is a tarball that saltstrap unpacked. FromOther is pip, git or anything else.
const (
	FromPackage Origin = ""
	FromOnedir  Origin = "onedir"
	FromOther   Origin = "other"
)

// PackageFacts is what decides how Salt is installed on a host.
type PackageFacts struct {
	// OS and Release are os-release's ID and VERSION_ID. Arch is spelled as in Go. Kernel is empty for Linux.
	OS, Release, Arch, Kernel string
	// Manager is apt, dnf, yum, zypper or apk, and empty on other systems.
	Manager          string
	Init, Downloader string

	// Installed is the version of a whole minion, or empty. It is "unknown" for
	// one that neither a package nor a trace of pip accounts for.
	Installed string
	Origin    Origin
	// Base is the version of the package that all of Salt's roles share, and
	// Shared that of another role on this host, such as a master.
	Base, Shared string
	// Listed is the newest version that the package database has of the minion or its base, whole or not.
	Listed string
	// Broken marks an install of Salt that was cut off.
	Broken bool
	// ForeignTree means that /opt/saltstack/salt holds programs that are not saltstrap's to replace.
	ForeignTree bool
	// OldSources marks a source or pin of saltstrap's in a form that does not stand beside those of Salt's install guide.
	OldSources bool

	// Leftover marks the files of a change of version that was neither finished nor undone. Kept is the
	// version before it, once all was fetched, and KeptPackages says that its packages are there.
	Leftover, KeptPackages bool
	Kept                   string
	// Unobtainable is a version that a fetch found its source to lack.
	Unobtainable string
	// Python is that of Salt's own builds, and Modules names what salt-pip added to it.
	Python, Modules string

	LacksService, LacksGlibc, LacksXZ bool
}

// PackageChange is the package work that a host needs. The zero value is none.
type PackageChange struct {
	Summary string
	// Notes are for the plan, and may come without any work.
	Notes []string
	// TouchesMinion is false for work that needs no block and no restart.
	TouchesMinion bool
	// From is the installed version, or empty. To says which version of the source's replaces it.
	From string
	To   saltversion.Want
	// Source is zero when the installed version stays, and only its set-up is completed.
	Source PackageSource
	// PinRelease holds the host's own updates to the release, and not just to its line.
	PinRelease bool
	Way        UpgradeWay
	// Discard first removes a Leftover that is of no more use.
	Discard bool
	// Options holds the proxy, the extra packages and the like.
	Options Install
	// LockWait bounds the wait for the package manager's lock.
	LockWait time.Duration
}

// UpgradeWay says how the version of a minion in use changes, in either direction.
type UpgradeWay struct {
	// Fetch puts the packages on the host beforehand. Kept says that they are to be discarded afterwards.
	Fetch, Kept bool
	// Back is the version to go back to after a failure, or empty if there is no way back.
	Back string
	// Its packages are sent as Files, or with Download come from the source. Otherwise the host packs up its own.
	Files    PackageFiles
	Download bool
	// Revert makes going back the change itself.
	Revert bool
}

// Needed reports whether there is any work.
func (c PackageChange) Needed() bool { return c.Summary != "" }

// AddsRepository reports whether the change may leave a repository, its key and a pin on the host.
func (c PackageChange) AddsRepository() bool {
	return c.Source.Repository != "" && c.Source.Format != Onedir
}

// Covers reports whether an operator who confirmed c has agreed to other.
func (c PackageChange) Covers(other PackageChange) bool {
	return !other.Needed() || c.Summary == other.Summary && c.From == other.From && c.To == other.To && c.Way.Back == other.Way.Back &&
		c.Source.Name == other.Source.Name && c.Source.Format == other.Source.Format &&
		c.Options.UpgradeSystem == other.Options.UpgradeSystem && slices.Equal(c.Options.ExtraPackages, other.Options.ExtraPackages)
}

// PackageSource is where packages come from: a repository, files on the
// operator's machine or, with neither, the host's own sources.
type PackageSource struct {
	// Name is for messages.
	Name   string
	Format PackageFormat

	Repository saltrepo.Repository
	// KeyURL is empty unless a key that the mirror publishes is to be trusted.
	KeyURL string

	// Minion is the chosen file, and Files holds the others that fit the host. Tarball
	// serves in its place if it is nil, or if its dependencies are out of reach.
	Minion, Tarball *PackageFile
	Files           PackageFiles
}

// MinionPackage is the minion's name in every format.
const MinionPackage = "salt-minion"

// AnyArch is the architecture of a package that runs everywhere.
const AnyArch = "all"

// IsBasePackage reports whether a package is the one that holds Salt's code.
func IsBasePackage(name string) bool { return name == "salt-common" || name == "salt" }

// PackageFile describes one file on the operator's machine.
type PackageFile struct {
	Path   string
	Format PackageFormat
	// Version is spelled as the package manager does, and Arch as Go does.
	Name, Version, Arch string
	// Size is that of the file and Unpacked that of its content, in bytes. A tarball does not say the latter.
	Size, Unpacked int64
	// Needs lists requirements. Any one name of each will do.
	Needs    [][]string
	Provides []string
}

// PackageDirectory is what a --packages directory offers. Nothing changes it once it is read.
type PackageDirectory struct {
	Path string
	// Folders holds the top level under "", and each system's subdirectory under its name.
	Folders map[string]PackageFiles
}

// PackageFiles is a list of files in order of preference.
type PackageFiles []*PackageFile

// Offers lists the versions of the minion.
func (files PackageFiles) Offers() []string {
	var versions []string
	for _, file := range files {
		if file.Name == MinionPackage {
			versions = append(versions, file.Version)
		}
	}
	return versions
}

// Release finds a package by version, spelled alike or else naming the same release of Salt.
func (files PackageFiles) Release(name, version string) *PackageFile {
	var similar *PackageFile
	for _, file := range files {
		if file.Name == name && file.Version == version {
			return file
		}
		if similar == nil && file.Name == name && saltversion.ComparePackages(file.Version, version) == 0 {
			similar = file
		}
	}
	return similar
}
