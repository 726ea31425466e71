// Package bundle fills a directory with verified packages from Salt's repository.
package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/bootstrap/internal/install/upstream"
	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/saltrepo"
	"saltstrap/internal/saltversion"
)

// Options says which packages to fetch, and where to put them.
type Options struct {
	// Version is a major ("3007") or a release ("3007.8"). Empty means the newest.
	Version string
	// Dir is created if need be. Files of other versions in it are kept.
	Dir string
	// Mirror stands in for the base URL of Salt's repository.
	Mirror string
	// Formats holds "deb", "rpm" or "onedir", and Arches "amd64" or "arm64". Empty means all.
	Formats, Arches []string
	// Progress, if set, gets a line of text for each file.
	Progress func(string)
}

var (
	allFormats = []string{string(model.Deb), string(model.RPM), string(model.Onedir)}
	allArches  = []string{"amd64", "arm64"}
	pinGrammar = regexp.MustCompile(`^(\d+(\.\d+)*(rc\d+)?(-\d+)?)?$`)
)

// file is a package that a repository's index lists.
type file struct {
	name, version, arch string
	url                 string
	// sha256 is empty for an rpm, which carries a signature instead.
	sha256 string
}

// Fetch finds every file before it downloads any.
func Fetch(ctx context.Context, options Options) error { return fetch(ctx, options, false) }

// fetch can take plain http for authenticated, since the tests' mirrors have no certificate.
func fetch(ctx context.Context, options Options, trustHTTP bool) error {
	if err := options.check(); err != nil {
		return err
	}
	repository, err := saltrepo.At(options.Mirror)
	if err != nil {
		return err
	}
	s := &source{repository: repository}
	authenticated := repository.IsHTTPS() || trustHTTP
	if err := s.loadKeys(ctx, repository.MirrorKey(authenticated)); err != nil {
		return err
	}
	files, err := s.find(ctx, options)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(options.Dir, 0o755); err != nil {
		return unwritable(err)
	}
	for _, f := range files {
		if err := s.save(ctx, f, options); err != nil {
			return err
		}
	}
	if !slices.Contains(options.Formats, string(model.Onedir)) {
		options.Progress("note: with no onedir tarball here, hosts need the packages' dependencies from their distribution")
	} else if !authenticated {
		options.Progress("note: the onedir tarballs are UNVERIFIED: they have no signature, and came over plain http")
	}
	return nil
}

// check also fills in the defaults.
func (o *Options) check() (err error) {
	if o.Dir == "" {
		return fault.New(fault.BadBundle, "no directory is named").WithHint("name the directory to fill")
	}
	if !pinGrammar.MatchString(o.Version) {
		return fault.New(fault.BadBundle, "%q is not a version of Salt", o.Version).
			WithHint("write a major such as 3008, or a release such as 3008.6")
	}
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	if o.Formats, err = pick("format", o.Formats, allFormats); err != nil {
		return err
	}
	var arches []string
	for _, arch := range o.Arches {
		arches = append(arches, pkgfile.Arch(arch))
	}
	o.Arches, err = pick("architecture", arches, allArches)
	return err
}

func pick(what string, chosen, all []string) ([]string, error) {
	for _, name := range chosen {
		if !slices.Contains(all, name) {
			return nil, fault.New(fault.BadBundle, "Salt publishes no %s %q", what, name).WithHint("choose among %s", strings.Join(all, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return len(chosen) > 0 && !slices.Contains(chosen, name) }), nil
}

// find lets the first format decide the release, so that a mixed fleet gets one version.
func (s *source) find(ctx context.Context, options Options) ([]file, error) {
	var files []file
	want := saltversion.Want{Pin: options.Version}
	finders := map[model.PackageFormat]func(context.Context, saltversion.Want, string) ([]file, error){
		model.Deb: s.findDebs, model.RPM: s.findRPMs, model.Onedir: s.findTarball,
	}
	for _, format := range options.Formats {
		for _, arch := range options.Arches {
			found, err := finders[model.PackageFormat(format)](ctx, want, arch)
			if errors.Is(err, upstream.ErrNotFound) {
				return nil, fault.From(err).WithHint("check the mirror's address; if it carries no %s for %s, ask only for what it has", format, arch)
			} else if err != nil {
				return nil, err
			}
			release, _, _ := strings.Cut(saltversion.Clean(found[0].version), "-")
			want.Pin = cmp.Or(want.Exact(), release)
			files = append(files, found...)
		}
	}
	return files, nil
}

// minionAndBase picks salt-minion from an index, and the package that holds its code.
func (s *source) minionAndBase(index []file, base string, want saltversion.Want, format model.PackageFormat, arch string) ([]file, error) {
	byVersion := map[string]map[string]file{"salt-minion": {}, base: {}}
	for _, f := range index {
		if versions, needed := byVersion[f.name]; needed && (f.arch == arch || f.arch == model.AnyArch) {
			versions[f.version] = f
		}
	}
	var offers []string
	for offer := range byVersion["salt-minion"] {
		if _, whole := byVersion[base][offer]; whole {
			offers = append(offers, offer)
		}
	}
	slices.Sort(offers)
	chosen, found := want.Choose(offers)
	if !found {
		return nil, saltrepo.Lacks(s.repository.String(), fmt.Sprintf("%s %s of salt-minion", arch, format), want, offers)
	}
	return []file{byVersion["salt-minion"][chosen], byVersion[base][chosen]}, nil
}

func (s *source) save(ctx context.Context, f file, options Options) error {
	name := path.Base(f.url)
	if pkgfile.FormatOf(name) == "" {
		return upstream.Untrusted("the index of %s lists %q, which is not the name of a package", s.repository, name)
	}
	target := filepath.Join(options.Dir, name)
	if s.check(target, f) == nil {
		options.Progress("kept " + name)
		return nil
	}
	partial, err := os.CreateTemp(options.Dir, ".saltstrap-*")
	if err != nil {
		return unwritable(err)
	}
	defer func() { _, _ = partial.Close(), os.Remove(partial.Name()) }()
	if err := s.client.Download(ctx, partial, f.url); err != nil {
		return unwritable(err)
	}
	if err := s.check(partial.Name(), f); err != nil {
		return err
	}
	if err := errors.Join(partial.Chmod(0o644), partial.Sync()); err != nil {
		return unwritable(err)
	}
	if err := os.Rename(partial.Name(), target); err != nil {
		return unwritable(err)
	}
	options.Progress("fetched " + name)
	return nil
}

// check verifies a file on disk. A deb's checksum comes from a signed index.
func (s *source) check(path string, f file) error {
	saved, err := os.Open(path)
	if err != nil {
		return err
	}
	defer saved.Close()
	info, err := saved.Stat()
	if err != nil {
		return err
	}
	content := io.NewSectionReader(saved, 0, info.Size())
	if pkgfile.FormatOf(f.url) != model.RPM {
		return upstream.CheckSum(content, f.url, f.sha256)
	}
	rpm, err := pkgfile.VerifyRPM(content, s.keys)
	if err != nil {
		return upstream.Untrusted("%s failed verification: %w", f.url, err)
	}
	if rpm.Name != f.name || rpm.Version != f.version || pkgfile.Arch(rpm.Arch) != f.arch {
		return upstream.Untrusted("%s holds %s %s for %s", f.url, rpm.Name, rpm.Version, rpm.Arch)
	}
	return nil
}

// unwritable classifies what is not classified yet, which here is always the local disk.
func unwritable(err error) error {
	if !fault.Is(err, fault.Unexpected) {
		return err
	}
	return fault.New(fault.BundleUnwritable, "%w", err).WithHint("name a directory that you may write to, with 500 MB free")
}
