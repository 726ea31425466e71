package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/saltconf"
	"saltstrap/internal/saltyaml"
)

// This file deals with other files on the host that would override or extend a setting of the map.

const stateWarning = "if a Salt state manages that file, change the state too, or it will put the lines back"

// resolveConflicts refuses such files or, with --take-over, has their lines commented out. It sets d.config.
func (p *planner) resolveConflicts(d *setupDecision, wanted map[string]any) (err error) {
	tree := p.host.ConfigWith(d.files)
	if d.config, err = tree.Resolve(); err != nil {
		return err
	}
	if !slices.Contains(d.config.Sources["id"], p.host.Layout.DropIn) {
		return fault.New(fault.ConfigConflict, "default_include in %s keeps the minion from reading %s", tree.Main, p.host.Layout.DropIn).
			WithHint("take that setting out of the file on the host")
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		setting, files := p.conflict(name, wanted, d.config)
		if setting == "" {
			continue
		}
		refusal := fault.New(fault.ConfigConflict, "%s on the host also sets %s, and would override or extend what the map says",
			strings.Join(files, " or "), setting)
		changed, lines := p.commentOut(tree, name, wanted)
		switch {
		case lines == nil:
			return refusal.WithHint("take that setting out of the file on the host, or out of the map")
		case !p.want.TakeOver:
			return refusal.WithHint("take that setting out of the file on the host, or have it commented out there: "+
				"saltstrap apply %s --take-over", p.want.Host.ID)
		}
		tree = changed
		if d.config, err = tree.Resolve(); err != nil {
			return err
		}
		d.addTakeOver(setting, lines)
	}
	for i, edit := range d.files.CommentOut {
		d.files.CommentOut[i].Digest = saltconf.Digest(tree.Files[edit.File])
		p.note("the map takes a setting over from %s; %s", edit.File, stateWarning)
	}
	return nil
}

// conflict gives the setting that keeps name from its wanted value, and the files that may set it. setting is empty if none does.
func (p *planner) conflict(name string, wanted map[string]any, config saltconf.Config) (setting string, files []string) {
	if same(name, p.effective(config), wanted) {
		return "", nil
	}
	if name == "id" && config.String("id", "") == wanted["id"] {
		return "append_domain", config.Sources["append_domain"]
	}
	return name, p.otherFiles(name, config)
}

// otherFiles lists those that set name, or any grain, but for our drop-in and the main file, which that overrides.
func (p *planner) otherFiles(name string, config saltconf.Config) []string {
	return without(config.Sources[settingKeys(name)[0]], []string{p.host.Config.Main, p.host.Layout.DropIn})
}

// settingKeys leads to a setting or a grain in a configuration file.
func settingKeys(name string) []string {
	if grain, ok := strings.CutPrefix(name, grainPrefix); ok {
		return []string{"grains", grain}
	}
	return []string{name}
}

// commentOut takes a setting out of one file after another, the last that Salt loads first, until name has its
// wanted value. It gives no lines if that cannot be reached.
func (p *planner) commentOut(tree saltconf.Tree, name string, wanted map[string]any) (saltconf.Tree, []model.FileLines) {
	var all []model.FileLines
	for {
		config, err := tree.Resolve()
		if err != nil {
			return tree, nil
		}
		setting, files := p.conflict(name, wanted, config)
		if setting == "" {
			return tree, all
		}
		before := len(all)
		for _, file := range slices.Backward(files) {
			if numbers := saltconf.LinesOf(tree.Files[file], settingKeys(setting)...); numbers != nil && file != p.host.Layout.DropIn {
				tree = tree.With(file, saltconf.CommentOut(tree.Files[file], numbers))
				all = append(all, model.FileLines{File: file, Lines: numbers})
				break
			}
		}
		if len(all) == before {
			return tree, nil
		}
	}
}

// addTakeOver adds the lines of one setting to the change, and to what the operator confirms.
func (d *setupDecision) addTakeOver(setting string, lines []model.FileLines) {
	d.files.CommentOut = model.JoinLines(d.files.CommentOut, lines)
	i := slices.IndexFunc(d.changes, func(change SettingChange) bool { return change.Name == setting })
	if i < 0 {
		i, d.changes = len(d.changes), append(d.changes, SettingChange{Name: setting})
	}
	d.changes[i].TakenFrom = describeLines(lines)
}

// describeLines writes, for example, "lines 1-3, 7 of FILE".
func describeLines(all []model.FileLines) string {
	var parts []string
	for _, one := range all {
		var ranges []string
		for start := 0; start < len(one.Lines); {
			end := start
			for end+1 < len(one.Lines) && one.Lines[end+1] == one.Lines[end]+1 {
				end++
			}
			text := strconv.Itoa(one.Lines[start])
			if end > start {
				text += "-" + strconv.Itoa(one.Lines[end])
			}
			ranges, start = append(ranges, text), end+1
		}
		word := "lines"
		if len(one.Lines) == 1 {
			word = "line"
		}
		parts = append(parts, fmt.Sprintf("%s %s of %s", word, strings.Join(ranges, ", "), one.File))
	}
	return strings.Join(parts, " and ")
}

// withLinesRestored adds to the setup that a rollback returns to the lines that this run comments out.
func (p *planner) withLinesRestored(previous model.Setup) *model.Setup {
	previous.Restore = model.JoinLines(previous.Restore, p.setup.files.CommentOut)
	return &previous
}

// noteFutureConflicts tells, when a host is adopted, which of its files would be in the way of a later change.
func (p *planner) noteFutureConflicts(wanted map[string]any) {
	held := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if name == "id" || len(p.otherFiles(name, p.who.config)) == 0 {
			continue
		}
		// Lists and mappings are joined with those of other files, so the trial value is of the same kind.
		var value any = "changed"
		switch wanted[name].(type) {
		case []any:
			value = []any{value}
		case map[string]any:
			value = map[string]any{"changed": true}
		}
		settings := map[string]any{name: value}
		if keys := settingKeys(name); len(keys) > 1 {
			settings = map[string]any{keys[0]: map[string]any{keys[1]: value}}
		}
		_, lines := p.commentOut(p.host.Config.With(p.host.Layout.DropIn, saltyaml.Inline(settings)), name, map[string]any{name: value})
		for _, one := range lines {
			held[one.File] = append(held[one.File], name)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(held)) {
		p.note("%s sets %s, so a later change to that takes --take-over, which comments the lines out; %s",
			file, strings.Join(held[file], " and "), stateWarning)
	}
}
