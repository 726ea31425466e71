package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

const (
	sftpStartTimeout = 15 * time.Second
	// sftpRequests of 32 kB each keep OpenSSH's 2 MB window full.
	sftpRequests = 128
)

// fileChannel is a shell's SFTP session, opened on first use. It ends with the connection.
type fileChannel struct {
	once   sync.Once
	client *sftp.Client
	err    error
}

func (s *Shell) sftp() *fileChannel {
	s.files.once.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), sftpStartTimeout)
		defer cancel()
		s.files.client, s.files.err = unlessDone(ctx, func() (*sftp.Client, error) { return openSFTP(ctx, s.conn.client) })
	})
	return &s.files
}

func openSFTP(ctx context.Context, client *ssh.Client) (*sftp.Client, error) {
	channel, requests, err := client.OpenChannel("session", nil)
	if err != nil {
		return nil, fmt.Errorf("no second session: %w", err)
	}
	go ssh.DiscardRequests(requests)
	go func() { _, _ = io.Copy(io.Discard, channel.Stderr()) }()
	defer context.AfterFunc(ctx, func() { _ = channel.Close() })()
	if ok, err := channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"sftp"})); !ok {
		_ = channel.Close()
		return nil, errors.Join(errors.New("the server offers none"), err)
	}
	return sftp.NewClientPipe(channel, channel, sftp.MaxConcurrentRequestsPerFile(sftpRequests))
}

// put writes a file as the login user, into a place that is already private.
func (s *Shell) put(ctx context.Context, path string, content io.Reader) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Content is read only as fast as the server confirms it.
	stalled := time.AfterFunc(2*s.pace.patience, cancel)
	defer stalled.Stop()
	proceed := func() error {
		stalled.Reset(2 * s.pace.patience)
		return ctx.Err()
	}
	_, err := unlessDone(ctx, func() (int64, error) {
		files := s.sftp()
		if files.err != nil {
			return 0, files.err
		}
		file, err := files.client.OpenFile(path, os.O_WRONLY|os.O_CREATE)
		if err != nil {
			return 0, err
		}
		written, err := file.ReadFromWithConcurrency(gatedReader{proceed, content}, sftpRequests)
		return written, errors.Join(err, file.Close())
	})
	return err
}

// gatedReader asks before each read whether to proceed.
type gatedReader struct {
	proceed func() error
	io.Reader
}

func (r gatedReader) Read(p []byte) (int, error) {
	if err := r.proceed(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// unlessDone waits for a call that takes no context. The caller sees to it that
// an abandoned call ends, by closing what it waits on.
func unlessDone[T any](ctx context.Context, call func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := call()
		done <- outcome{value, err}
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
