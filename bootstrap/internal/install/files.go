package install

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/internal/fault"
)

// parallelUploads hides the round trips of small files behind the large one.
const parallelUploads = 4

// installFiles sends the minion's packages from a Directory, and installs them.
func (j *Job) installFiles(ctx context.Context, h host) error {
	packages, extras, err := j.filesToSend(ctx, h)
	if err != nil {
		return err
	}
	paths, err := h.uploadAll(ctx, packages)
	if err != nil {
		return err
	}
	err = h.change(ctx, "install", j.minion.Version, vars{
		"extras": strings.Join(extras, " "),
		"needs":  strings.Join(packages.requirements(), " "),
		"fresh":  flag(j.system.base == "" && !slices.ContainsFunc(packages[1:], isDependency)),
	}, paths...)
	switch {
	case !outOfReach(err):
		return err
	case j.tarball != nil && !j.system.Broken:
		return j.installLocalTarball(ctx, h)
	}
	return fault.New(fault.MissingDependency, "%w", err).WithHint(
		"put the distribution's packages for what is missing in %s/%s-%s, or give the host a source for them; "+
			"a host without Salt can also use the onedir tarball that saltstrap bundle fetches", j.source, j.system.OS, j.system.Release)
}

// filesToSend also returns the extra packages that are left to the host's sources.
func (j *Job) filesToSend(ctx context.Context, h host) (packages shelf, extras []string, err error) {
	wanted := shelf{j.minion}
	for _, name := range j.request.ExtraPackages {
		if pkg := j.shelf.provider([]string{name}, j.minion.Version); pkg == nil {
			extras = append(extras, name)
		} else if !slices.Contains(wanted, pkg) {
			wanted = append(wanted, pkg)
		}
	}
	var present []string
	if j.system.base == j.minion.Version && !j.system.Broken {
		present = slices.Clone(basePackages)
	}
	packages = j.shelf.gather(wanted, j.minion.Version, present)
	if !slices.ContainsFunc(packages[len(wanted):], isDependency) {
		return packages, extras, nil
	}
	answer, err := h.step(ctx, "present", nil, packages.requirements()...)
	return j.shelf.gather(wanted, j.minion.Version, append(present, answer.all("present")...)), extras, err
}

func isDependency(pkg *pkgfile.Package) bool { return !slices.Contains(basePackages, pkg.Name) }

// uploadAll names the copies itself, since a file's own name may be anything.
func (h host) uploadAll(ctx context.Context, packages shelf) ([]string, error) {
	var group errgroup.Group
	group.SetLimit(parallelUploads)
	paths := make([]string, len(packages))
	for i, pkg := range packages {
		paths[i] = h.scratch + "/" + strconv.Itoa(i) + "." + string(pkg.Format)
		group.Go(func() error {
			file, err := os.Open(pkg.Path)
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			return h.upload(ctx, file, paths[i])
		})
	}
	return paths, h.abandonOn(ctx, group.Wait())
}
