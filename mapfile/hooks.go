package mapfile

import (
	"cmp"
	"encoding/hex"
	"net"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/source"
)

const defaultBootWait = 30 * time.Second

var (
	saltFunction = regexp.MustCompile(`^\w+\.\w+$`)
	syncKinds    = strings.Fields(`all beacons clouds engines executors grains log_handlers matchers modules output
		proxymodules renderers returners sdb serializers states thorium utils`)
)

func (r *resolver) hooks(s option.Reader) model.Hooks {
	hooks := model.Hooks{Preflight: r.commands(s, "preflight_cmds"), Inline: r.commands(s, "inline_script"), Sync: syncKind(s)}
	if files := s.Mapping("file_map"); files != nil {
		hooks.Files = once(r, "file_map", files, func() []model.File { return r.fileMap(s, files) })
	}
	if n := s.Node("start_action"); n != nil && n.Value() != false {
		hooks.StartAction = once(r, "start_action", n, func() []string { return startAction(s) })
	}
	return hooks
}

func (r *resolver) commands(s option.Reader, name string) []string {
	n := s.Node(name)
	if n == nil {
		return nil
	}
	return once(r, "commands", n, func() []string { return s.Texts(name) })
}

func (r *resolver) fileMap(s option.Reader, mapping *saltyaml.Node) []model.File {
	var files []model.File
	targets := map[string]bool{}
	for _, pair := range mapping.Pairs {
		local, remote := localPath(pair.Key.Text), strings.TrimSpace(s.Scalar("each target of file_map", pair.Value))
		if pair.Value.IsNull() {
			continue // Drops an inherited entry.
		}
		if cause := once(r, "exists", local, func() string { return absent(local) }); cause != "" {
			s.Missing(pair.Key.Place, "cannot read "+local+" of file_map: "+cause, "a relative path starts from the current directory")
		}
		if strings.HasSuffix(remote, "/") {
			remote += filepath.Base(local)
		}
		switch remote = path.Clean(remote); {
		case !path.IsAbs(remote) || remote == "/":
			s.Error(pair.Value.Place, "a target of file_map is not an absolute path", "write LOCAL: /REMOTE/PATH")
		case targets[remote]:
			s.Error(pair.Value.Place, "file_map has two sources for "+report.Quote(remote), "set the inherited one to null")
		}
		targets[remote] = true
		files = append(files, model.File{Local: local, Remote: remote})
	}
	slices.SortFunc(files, func(a, b model.File) int { return cmp.Compare(a.Remote, b.Remote) })
	return files
}

func absent(path string) string {
	if info, err := os.Stat(path); err != nil {
		return source.Cause(err)
	} else if info.IsDir() {
		return ""
	}
	return unreadable(path)
}

func syncKind(s option.Reader) string {
	kind := s.Word("sync_after_install")
	switch on, isFlag := option.Truth(kind); {
	case kind == "" || isFlag && !on:
		return ""
	case kind == "log":
		return "log_handlers"
	case slices.Contains(syncKinds, kind):
		return kind
	case !isFlag:
		s.Warn(s.At("sync_after_install"), "sync_after_install is not a kind of module, so all kinds are synced",
			s.Suggest(kind, slices.Values(syncKinds), ""))
	}
	return "all"
}

func startAction(s option.Reader) []string {
	words, problem := saltCall(s.Text("start_action"))
	if problem != nil {
		s.Refuse("start_action", problem.Message, problem.Hint)
	}
	return words
}

func wake(s option.Reader) model.Wake {
	text := s.Word("wake_on_lan_mac")
	if text == "" {
		return model.Wake{}
	}
	mac, err := net.ParseMAC(text)
	if err != nil {
		mac, err = hex.DecodeString(text)
	}
	if err != nil || len(mac) != 6 {
		s.Refuse("wake_on_lan_mac", "is not a MAC address", "write six hex pairs, such as 52:54:00:12:34:56")
	}
	sender := s.Word("wol_sender_node")
	if sender != "" && !pki.SafeID(sender) {
		s.Refuse("wol_sender_node", "is not a minion id", "")
	}
	return model.Wake{MAC: mac.String(), Sender: sender, BootWait: s.Seconds("wol_boot_wait", defaultBootWait)}
}
