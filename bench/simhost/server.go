// Package simhost stands for thousands of hosts in one process. Logins are real SSH.
// Behind them, a model answers saltstrap's scripts in place of a shell.
package simhost

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Fleet holds the hosts by address. They share a listener, since a process may not get a file for each.
type Fleet map[string]func(net.Conn)

// Add makes a host that has that version of Salt installed and never started.
// newKey is what its openssl would make.
func (f Fleet) Add(address string, hostKey ssh.Signer, version, newKey string) {
	config := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(hostKey)
	h := &host{version: version, newKey: newKey, files: map[string]string{}}
	f[address] = func(conn net.Conn) { login(conn, config, h) }
}

// Serve runs until the listener closes. It lets anybody in, so it belongs in a private network namespace.
func (f Fleet) Serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go f[conn.LocalAddr().String()](conn)
	}
}

func login(conn net.Conn, config *ssh.ServerConfig, h *host) {
	defer conn.Close()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		go func() {
			for request := range requests {
				_ = request.Reply(request.Type == "exec", nil)
			}
		}()
		go (&shell{host: h, in: bufio.NewReader(channel), out: channel}).serve()
	}
}

// shell speaks the protocol of internal/posixsh/sh/serve.sh.
type shell struct {
	*host
	in   *bufio.Reader
	out  io.Writer
	mark string
}

var markSetting = regexp.MustCompile(`mark=(\w+)`)

func (s *shell) serve() {
	s.receive(s.words()[0]) // the script that becomes root
	s.words()               // sudo's password
	nonceAndSize := s.words()
	mark := markSetting.FindStringSubmatch(s.receive(nonceAndSize[len(nonceAndSize)-1]))
	if mark == nil {
		return
	}
	s.mark = mark[1]
	fmt.Fprintf(s.out, "%s user 0\n%[1]s root\n%s 0 ready 100\n", nonceAndSize[0], s.mark)
	for {
		switch request := s.words(); request[0] {
		case "":
			return
		case "beat", "stop", "interrupt":
		case "held":
			fmt.Fprintf(s.out, "%s %s held\n", s.mark, request[2])
		case "lock", "data":
			s.receive(request[1])
		case "run":
			s.answer(request[2], s.run(s.receive(request[1])))
		default:
			log.Fatalf("a simulated host does not know the request %q", request[0])
		}
	}
}

// words reads a line. After the end of input it is one empty word.
func (s *shell) words() []string {
	line, _ := s.in.ReadString('\n')
	return strings.Split(strings.TrimSuffix(line, "\n"), " ")
}

func (s *shell) receive(size string) string {
	n, _ := strconv.ParseInt(size, 10, 64)
	payload, _ := io.ReadAll(io.LimitReader(s.in, n))
	return string(payload)
}

func (s *shell) answer(job, output string) {
	var text strings.Builder
	for line := range strings.Lines(output + s.mark + "\n") {
		fmt.Fprintf(&text, "%s %s out %s", s.mark, job, line)
	}
	fmt.Fprintf(s.out, "%s %s exit 0 %[1]s\n%[3]s%[1]s %[2]s err %[1]s\n", s.mark, job, &text)
}
