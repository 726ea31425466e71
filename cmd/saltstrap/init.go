package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"saltstrap/internal/text"
)

const defaultMap = "map.yml"

//go:embed first-map.yml
var firstMap string

func (s *session) initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "write a small commented map to start from", ArgsUsage: "[FILE]",
		Description: "Write a small commented map to FILE, or to map.yml. It never replaces a file.",
		UsageText: `saltstrap init
saltstrap init -m rack7.yml`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "map", Aliases: []string{"m"}, Destination: &s.opts.files.Map, Usage: "another way to name the `FILE`"},
		},
		Action: func(*cli.Context) error {
			paths := s.call.Names
			if s.call.Has("map") {
				paths = append(paths, s.opts.files.Map)
			}
			if len(paths) > 1 {
				return usageError("init writes one file, but got %d", len(paths))
			}
			return s.writeFirstMap(append(paths, defaultMap)[0])
		},
	}
}

func (s *session) writeFirstMap(path string) error {
	// Private, because passwords tend to end up in maps.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return usageError("%s already exists", path).WithHint("name another file: saltstrap init FILE")
	}
	if err != nil {
		return usageError("%w", err)
	}
	_, err = file.WriteString(firstMap)
	if err = errors.Join(err, file.Close()); err != nil {
		return usageError("%w", errors.Join(err, os.Remove(path)))
	}
	s.print(fmt.Sprintf("Wrote %s. Put your hosts and masters in it, then run:\n  saltstrap validate -m %[2]s\n  saltstrap plan -m %[2]s\n",
		text.Printable(path), text.Printable(shellescape.Quote(path))))
	return nil
}
