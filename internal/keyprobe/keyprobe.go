// Package keyprobe lets a machine find out, with no run attached, which key of a rotation a Salt master serves.
package keyprobe

import (
	_ "embed"
	"strconv"

	"saltstrap/internal/model"
)

// Program is the text of probe.py.
//
//go:embed probe.py
var Program string

// Functions defines place_probe and served_key for the script that follows it.
//
//go:embed probe.sh
var Functions string

// Args spells the masters as served_key takes them.
func Args(masters ...model.Endpoint) []string {
	var args []string
	for _, master := range masters {
		args = append(args, master.Host, strconv.Itoa(master.RequestPort))
	}
	return args
}
