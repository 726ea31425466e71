package install

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
)

// parallelUploads hides the round trips of small files behind the large one.
const parallelUploads = 4

// installFiles sends the minion's packages from a Directory, and installs them.
func (j *job) installFiles(ctx context.Context) error {
	packages, extras, err := j.filesToSend(ctx)
	if err != nil {
		return err
	}
	paths, err := j.sendPackages(ctx, packages)
	if err != nil {
		return err
	}
	err = j.change(ctx, "install", j.Source.Minion.Version, vars{
		"extras": strings.Join(extras, " "),
		"needs":  strings.Join(requirements(packages), " "),
		"fresh":  flag(j.system.Base == "" && !slices.ContainsFunc(packages[1:], isDependency)),
	}, paths...)
	switch {
	case !outOfReach(err):
		return err
	case j.Source.Tarball != nil && !j.system.Broken:
		return j.installLocalTarball(ctx)
	}
	return fault.New(fault.MissingDependency, "%w", err).WithHint(
		"put the distribution's packages for what is missing in %s/%s-%s, or give the host a source for them; "+
			"a host without Salt can also use the onedir tarball that saltstrap bundle fetches", j.Source.Name, j.system.OS, j.system.Release)
}

// filesToSend also returns the extra packages that are left to the host's sources.
func (j *job) filesToSend(ctx context.Context) (packages model.PackageFiles, extras []string, err error) {
	wanted := model.PackageFiles{j.Source.Minion}
	for _, name := range j.Options.ExtraPackages {
		if pkg := provider(j.Source.Files, []string{name}, j.Source.Minion.Version); pkg == nil {
			extras = append(extras, name)
		} else if !slices.Contains(wanted, pkg) {
			wanted = append(wanted, pkg)
		}
	}
	var present []string
	if j.system.Base == j.Source.Minion.Version && !j.system.Broken {
		present = []string{"salt-common", "salt"}
	}
	packages = gather(j.Source.Files, wanted, j.Source.Minion.Version, present)
	if !slices.ContainsFunc(packages[len(wanted):], isDependency) {
		return packages, extras, nil
	}
	answer, err := j.step(ctx, "present", nil, requirements(packages)...)
	return gather(j.Source.Files, wanted, j.Source.Minion.Version, append(present, answer.all("present")...)), extras, err
}

func isDependency(pkg *model.PackageFile) bool { return !model.IsBasePackage(pkg.Name) }

// sendPackages uploads the packages, and in a fetch those of the way back, if the host has room for all that follows.
func (j *job) sendPackages(ctx context.Context, packages model.PackageFiles) (paths []string, err error) {
	var former model.PackageFiles
	if j.fetching {
		former = j.Way.Files
	}
	var packed, unpacked int64
	for _, pkg := range packages {
		packed, unpacked = packed+pkg.Size, unpacked+pkg.Unpacked
	}
	for _, pkg := range former {
		packed += pkg.Size
	}
	if err := j.checkRoom(ctx, packed, unpacked); err != nil {
		return nil, err
	}
	if _, err := j.uploadAll(ctx, former, keptDir+"/former"); err != nil {
		return nil, err
	}
	return j.uploadAll(ctx, packages, j.scratch)
}

// uploadAll names the copies itself, since a file's own name may be anything.
func (j *job) uploadAll(ctx context.Context, packages model.PackageFiles, dir string) ([]string, error) {
	var group errgroup.Group
	group.SetLimit(parallelUploads)
	paths := make([]string, len(packages))
	for i, pkg := range packages {
		paths[i] = dir + "/" + strconv.Itoa(i) + "." + string(pkg.Format)
		group.Go(func() error {
			file, err := os.Open(pkg.Path)
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			return j.upload(ctx, file, paths[i])
		})
	}
	return paths, j.abandonOn(ctx, group.Wait())
}
