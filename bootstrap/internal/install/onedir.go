package install

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"strings"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/bootstrap/internal/install/upstream"
	"saltstrap/internal/fault"
)

func (j *job) installLocalTarball(ctx context.Context) error {
	file, err := os.Open(j.Source.Tarball.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return j.sendTarball(ctx, file, j.Source.Tarball.Version)
}

// installPublishedTarball lets the host download the tarball. For a host that
// lacks the tools or the route, this machine does.
func (j *job) installPublishedTarball(ctx context.Context) error {
	if j.system.Downloader == "" || j.system.LacksXZ {
		return j.relayTarball(ctx)
	}
	tarball, err := upstream.FindTarball(ctx, j.Source.Repository, j.get, j.To, j.system.Arch)
	if err == nil {
		if err := j.prepareSystem(ctx); err != nil {
			return err
		}
		download := vars{"tarball_url": tarball.URL, "sha256": tarball.SHA256}
		return j.change(ctx, "onedir", tarball.Version, download, j.scratch+"/salt.tar.xz")
	}
	if !outOfReach(err) || errors.Is(err, upstream.ErrNotFound) {
		return err
	}
	if relayErr := j.relayTarball(ctx); !outOfReach(relayErr) {
		return relayErr
	}
	return err
}

func (j *job) relayTarball(ctx context.Context) error {
	tarball, err := upstream.FindTarball(ctx, j.Source.Repository, j.client().Get, j.To, j.system.Arch)
	if err != nil {
		return err
	}
	return withUnnamedFile(func(file *os.File) error {
		if err := j.client().Download(ctx, file, tarball.URL); err != nil {
			return err
		}
		if err := upstream.CheckSum(fromStart(file), tarball.URL, tarball.SHA256); err != nil {
			return err
		}
		return j.sendTarball(ctx, file, tarball.Version)
	})
}

func (j *job) sendTarball(ctx context.Context, tarball *os.File, release string) error {
	info, err := tarball.Stat()
	if err != nil {
		return err
	}
	if err := j.checkRoom(ctx, info.Size(), info.Size()*pkgfile.TarballRatio); err != nil {
		return err
	}
	if err := j.prepareSystem(ctx); err != nil {
		return err
	}
	send := func(file *os.File, name string) error {
		path := j.scratch + "/" + name
		if err := j.abandonOn(ctx, j.upload(ctx, file, path)); err != nil {
			return err
		}
		return j.change(ctx, "onedir", release, nil, path)
	}
	if !j.system.LacksXZ {
		return send(tarball, "salt.tar.xz")
	}
	return withUnnamedFile(func(file *os.File) error {
		if err := xzToGzip(file, fromStart(tarball)); err != nil {
			return fault.New(fault.BadPackages, "recompressing the onedir tarball for a host without xz: %w", err).
				WithHint("fetch the tarball again, or install xz on the host")
		}
		return send(file, "salt.tar.gz")
	})
}

// prepareSystem comes before the tarball, since a host that has its minion gets no further job.
func (j *job) prepareSystem(ctx context.Context) error {
	if j.fetching || !j.Options.UpgradeSystem && len(j.Options.ExtraPackages) == 0 {
		return nil
	}
	_, err := j.step(ctx, "install", nil)
	return err
}

// get is an upstream.Getter that downloads on the host.
func (j *job) get(ctx context.Context, url string) ([]byte, error) {
	answer, err := j.step(ctx, "get", nil, url)
	if err != nil && notFoundMessage.MatchString(answer.text) {
		return nil, upstream.NotFound(url)
	}
	return []byte(strings.Join(answer.all("line"), "\n")), err
}

func fromStart(file *os.File) io.Reader { return io.NewSectionReader(file, 0, math.MaxInt64) }

func xzToGzip(w io.Writer, r io.Reader) error {
	plain, err := pkgfile.Decompress(".xz", bufio.NewReader(r))
	if err != nil {
		return err
	}
	packed, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	_, err = io.Copy(packed, plain)
	return errors.Join(err, packed.Close(), plain.Close())
}

// withUnnamedFile lends a file that leaves nothing on this machine, even after a kill.
func withUnnamedFile(use func(*os.File) error) error {
	file, err := os.CreateTemp("", "saltstrap-")
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	return use(file)
}
