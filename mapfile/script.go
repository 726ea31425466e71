package mapfile

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/inventory"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/source"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// bundled matches the other installers that come with salt-cloud.
	bundled = regexp.MustCompile(`^((Arch|Debian|Fedora|FreeBSD|SmartOS|Ubuntu)(-git)?|(curl|wget|python)-bootstrap(-git|-nocert)?)$`)
)

// scriptFile is the user's own installer. The path is empty for the built-in one.
type scriptFile struct {
	path, text      string
	templated, none bool
}

func (r *resolver) findScript(s option.Reader) scriptFile {
	name := s.Word("script")
	if name == "" {
		return scriptFile{}
	}
	return once(r, "script", name, func() scriptFile {
		stem := strings.TrimSuffix(name, ".sh")
		if stem == "bootstrap-salt" {
			return scriptFile{}
		}
		path := r.searchScript(localPath(name))
		switch {
		case path == "" && stem == "None":
			return scriptFile{none: true}
		case path == "" && bundled.MatchString(stem):
			s.Warn(s.At("script"), "script "+name+" is not run: Salt is installed from packages", "")
			return scriptFile{}
		case path == "":
			s.Missing(s.At("script"), "script "+report.Quote(name)+" was not found",
				"give an absolute path, or put it in "+filepath.Join(r.config.Dir, "cloud.deploy.d"))
			return scriptFile{path: name}
		}
		text, err := source.Read(path)
		if err != nil {
			s.Missing(s.At("script"), "cannot read script "+path+": "+source.Cause(err), "")
		}
		return scriptFile{path: path, text: text, templated: inventory.IsTemplate(text)}
	})
}

func (r *resolver) searchScript(name string) string {
	dirs := r.read.In(r.config.Global).Texts("deploy_scripts_search_path")
	if len(dirs) == 0 {
		dirs = []string{"cloud.deploy.d"}
	}
	for _, dir := range dirs {
		for _, file := range []string{name, name + ".sh"} {
			path := source.Beside(source.Beside(r.config.Dir, dir), file)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				return path
			}
		}
	}
	return ""
}

func (r *resolver) scriptEnv(s option.Reader) map[string]model.Secret {
	env := s.Mapping("script_env")
	if env == nil {
		return nil
	}
	return once(r, "script_env", env, func() map[string]model.Secret {
		values := map[string]model.Secret{}
		for _, pair := range env.Pairs {
			if !variableName.MatchString(pair.Key.Text) {
				s.Error(pair.Key.Place, "a key of script_env is not the name of a variable", "use letters, digits and _")
			}
			values[pair.Key.Text] = model.Secret(s.Scalar("each value of script_env", pair.Value))
		}
		return values
	})
}

// renderScript gives the script what salt-cloud gives it: vm, opts, and minion as YAML text.
func (r *resolver) renderScript(h *Host, s option.Reader, g *group, entry inventory.Entry) {
	script := r.findScript(s)
	if !script.templated || r.memo[memoKey{"broken script", script.path}] != nil {
		return
	}
	at := entry.Name.Place
	vm := layer.Deep(layer.With(g.base, "name", entry.Name), entry.Settings)
	if minion := vm.Get("minion"); minion != nil {
		vm = layer.With(vm, "minion", r.leftToMinion(minion))
	}
	if !r.config.SDB.Complete(vm, r.report) {
		return
	}
	for _, field := range [][2]string{{"profile", h.Profile}, {"provider", h.Provider}, {"driver", "saltify"}, {"ssh_host", h.Login.Host}} {
		vm = layer.With(vm, field[0], layer.Text(field[1], at))
	}
	minion := map[string]any{"log_level": "info", "hash_type": "sha256", "grains": h.Grains}
	for name, value := range h.Minion {
		minion[name] = value
	}
	minionText, err := saltyaml.Encode(minion)
	if err != nil {
		s.Error(at, "the minion settings cannot be written: "+err.Error(), "")
	}
	text, ok := r.inventory.RenderScript(script.path, script.text, vm, string(minionText))
	if !ok {
		r.memo[memoKey{"broken script", script.path}] = true
	}
	h.Install.Script.Text = model.Secret(text)
}
