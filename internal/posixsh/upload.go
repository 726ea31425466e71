package posixsh

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"saltstrap/internal/fault"
	"saltstrap/internal/text"
)

const (
	// smallFile is the size up to which one command beats SFTP's round trips.
	smallFile = 256 << 10
	// Without SFTP a file goes in blocks, enough at a time to fill an SSH window.
	streamBlock, streamBlocksInFlight = 1 << 20, 4
	uploadStepTimeout                 = 10 * time.Minute
)

var (
	//go:embed sh/upload.sh
	uploadSource string
	uploadScript = withoutComments(uploadSource)

	saysDiskFull = regexp.MustCompile(`No space left on device|[Qq]uota exceeded`)
)

// upload is one file on its way. It is complete at part before it gets its name.
type upload struct {
	shell *Shell
	file  File
	part  string
	// staging is where a login other than root puts the file by SFTP.
	staging string
}

// Upload implements Runner.
func (s *Shell) Upload(ctx context.Context, file File) error {
	if !path.IsAbs(file.Path) || strings.HasSuffix(file.Path, "/") {
		return fault.New(fault.UploadFailed, "cannot upload to %q", file.Path).WithHint("name the target by a file's absolute path")
	}
	if err := s.awaitReady(ctx, "the upload of "+file.Path); err != nil {
		return err
	}
	u := &upload{shell: s, file: file}
	u.part = path.Join(path.Dir(file.Path), ".saltstrap-part-"+s.pid+"-"+token())
	if file.Size <= smallFile {
		content, err := u.read(0, file.Size)
		if err == nil {
			_, err = u.step(ctx, content, "whole")
		}
		return err
	}
	err := u.transfer(ctx)
	if err != nil {
		// If this fails too, the next upload sweeps up.
		tidying, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
		defer cancel()
		_, _ = u.step(tidying, nil, "discard", u.part, cmp.Or(u.staging, u.part))
	}
	return err
}

func (u *upload) transfer(ctx context.Context) error {
	if u.shell.conn == nil {
		if _, err := u.step(ctx, nil, "begin"); err != nil {
			return err
		}
		return u.stream(ctx)
	}
	go func() { _ = u.shell.conn.StartSFTP() }() // Its round trips overlap with the next one. Put reports a failure.
	stage := []string{"stage", u.shell.uid}
	if path.IsAbs(u.file.TmpDir) {
		stage = append(stage, u.file.TmpDir)
	}
	printed, err := u.step(ctx, nil, append(stage, "/tmp/.saltstrap", "/var/tmp/.saltstrap")...)
	if err != nil {
		return err
	}
	u.staging = strings.TrimSuffix(printed, "\n")

	destination, finish := u.part, []string{"finish"}
	if u.staging != "" {
		destination, finish = u.staging+"/content", []string{"finish_from", u.staging}
	} else if u.shell.uid != "0" {
		return u.streamInstead(ctx, "no temporary directory has room")
	}
	if err := u.shell.conn.Put(ctx, destination, io.NewSectionReader(u.file.Content, 0, u.file.Size)); err != nil {
		return u.streamInstead(ctx, err.Error())
	}
	_, err = u.step(ctx, nil, finish...)
	return err
}

// streamInstead follows any failure of SFTP, whose errors say little: if the
// cause is not SFTP's own, the stream meets it too and names it.
func (u *upload) streamInstead(ctx context.Context, reason string) error {
	u.shell.log.Print("sending " + u.file.Path + " without SFTP: " + reason)
	if u.staging != "" {
		if _, err := u.step(ctx, nil, "discard", u.staging); err != nil {
			return err
		}
	}
	return u.stream(ctx)
}

func (u *upload) stream(ctx context.Context) error {
	// Blocks under way are awaited after a failure, or one could bring the part file back.
	blocks, failed := errgroup.WithContext(ctx)
	blocks.SetLimit(streamBlocksInFlight)
	for index := int64(0); index*streamBlock < u.file.Size && failed.Err() == nil; index++ {
		blocks.Go(func() error {
			content, err := u.read(index*streamBlock, min(streamBlock, u.file.Size-index*streamBlock))
			if err == nil {
				_, err = u.step(ctx, content, "write_block", strconv.Itoa(streamBlock), strconv.FormatInt(index, 10))
			}
			return err
		})
	}
	if err := blocks.Wait(); err != nil {
		return err
	}
	_, err := u.step(ctx, nil, "finish")
	return err
}

func (u *upload) read(offset, size int64) ([]byte, error) {
	content := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(u.file.Content, offset, size), content); err != nil {
		return nil, fault.New(fault.UploadFailed, "reading the local file for %s: %w", u.file.Path, err).
			WithHint("check that it is readable and that nothing changes it during the run")
	}
	return content, nil
}

// step calls a function of sh/upload.sh and returns what it printed.
func (u *upload) step(ctx context.Context, stdin []byte, call ...string) (string, error) {
	result, err := u.shell.Run(ctx, Command{
		Name: "the upload of " + u.file.Path, Script: uploadScript, Args: call, Stdin: stdin,
		Timeout: uploadStepTimeout, Private: true,
		Vars: map[string]string{
			"target": u.file.Path, "part": u.part, "shell": u.shell.pid,
			"mode": fmt.Sprintf("%04o", u.file.Mode.Perm()), "size": strconv.FormatInt(u.file.Size, 10),
		},
	})
	if err != nil || result.Status == 0 {
		return result.Stdout, err
	}
	detail := text.LastWords(u.shell.log.Mask(result.Stderr))
	if saysDiskFull.MatchString(result.Stderr) {
		return "", diskFull(u.file.Path, detail)
	}
	return "", fault.New(fault.UploadFailed, "cannot write %s%s", u.file.Path, detail).
		WithHint("check that the path can be a file and that its file system is writable")
}

func diskFull(what, detail string) error {
	return fault.New(fault.DiskFull, "no room for %s%s", what, detail).WithHint("free some space on that file system and run again")
}
