package site

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// Documented returns the lines of each shell block on a page of the manual.
func (s *Site) Documented(page string) (blocks [][]string) {
	s.T.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	if err != nil {
		s.T.Fatal(err)
	}
	for _, match := range shellBlock.FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, strings.Split(strings.TrimSpace(match[1]), "\n"))
	}
	return blocks
}

// Shell runs a line as the operator would type it, wants it to succeed, and returns its output.
func (s *Site) Shell(line string) string {
	s.T.Helper()
	cmd := exec.Command("sh", "-c", `saltstrap() { "$0" "$@"; }; `+line, s.Binary())
	cmd.Env, cmd.Dir = append(s.Env(), "SALT_CONFIG_DIR="+s.Home), s.Home
	said, err := cmd.CombinedOutput()
	if s.T.Logf("$ %s\n%s", line, said); err != nil {
		s.T.Fatal(err)
	}
	return string(said)
}
