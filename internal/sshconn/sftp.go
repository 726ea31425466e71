package sshconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"saltstrap/internal/wait"
)

const (
	sftpStartTimeout = 15 * time.Second
	// sftpRequests of 32 kB each keep OpenSSH's 2 MB window full.
	sftpRequests = 128
)

// StartSFTP opens the login's one SFTP session, if it is not open yet. Put does too.
func (c *Conn) StartSFTP() error {
	_, err := c.sftp()
	return err
}

func (c *Conn) openSFTP() (*sftp.Client, error) {
	ctx, cancel := context.WithTimeout(context.Background(), sftpStartTimeout)
	defer cancel()
	return wait.For(ctx, func() (*sftp.Client, error) { return requestSFTP(ctx, c.client) })
}

func requestSFTP(ctx context.Context, client *ssh.Client) (*sftp.Client, error) {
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

// Put writes a file as the login user, into a place that is already private.
func (c *Conn) Put(ctx context.Context, path string, content io.Reader) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Content is read only as fast as the server confirms it.
	stalled := time.AfterFunc(2*c.Pace.Patience, cancel)
	defer stalled.Stop()
	proceed := func() error {
		stalled.Reset(2 * c.Pace.Patience)
		return ctx.Err()
	}
	_, err := wait.For(ctx, func() (int64, error) {
		files, err := c.sftp()
		if err != nil {
			return 0, err
		}
		file, err := files.OpenFile(path, os.O_WRONLY|os.O_CREATE)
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
