package bootstrap

import (
	"context"
	"fmt"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/saltconf"
)

func (h *Host) configure(ctx context.Context, setup model.Setup) error {
	// Other users of Salt's libraries expect to read the configuration.
	mode := "644"
	if saltconf.MentionsSecret(setup.DropIn) {
		mode = "600"
	}
	// The planner has seen that it parses.
	h.config, _ = h.facts.ConfigWith(setup).Resolve()
	_, err := h.change(ctx, posixsh.Command{
		Name: "write the configuration", Script: script("configure"), Args: lineEdits(setup),
		Vars: map[string]string{
			"drop_in_mode": mode, "drop_in": setup.DropIn, "master_key": keyFile(setup.MasterKey), "sign_key": keyFile(setup.SignKey),
			"comment_mark": saltconf.CommentMark,
		},
	})
	return err
}

// lineEdits gives configure.sh four arguments for each file that is not ours: what to do, the file, its lines and its digest.
func lineEdits(setup model.Setup) []string {
	var args []string
	add := func(action string, all []model.FileLines) {
		for _, one := range all {
			args = append(args, action, one.File, strings.Trim(fmt.Sprint(one.Lines), "[]"), one.Digest)
		}
	}
	add("check", setup.CommentOut)
	add("restore", setup.Restore)
	add("comment", setup.CommentOut)
	return args
}
