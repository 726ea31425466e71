package mapfile

import (
	"cmp"
	"path"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/scriptargs"
	"saltstrap/mapfile/internal/source"
)

// installer is what script_args and script_env mean for the built-in installer.
type installer struct {
	model.Install
	force bool
	// versionError counts only if nothing else names the version.
	versionError *scriptargs.Note
	// minion holds the settings that -j and -A lay over the minion's, or is nil.
	minion *saltyaml.Node
}

func (r *resolver) install(h *Host, s option.Reader) installer {
	var in installer
	script := r.findScript(s)
	if script.path != "" {
		in.Script = &model.Script{Name: path.Base(script.path), Text: model.Secret(script.text), Args: s.Word("script_args"),
			Env: r.scriptEnv(s)}
	} else if args, env := s.Node("script_args"), s.Mapping("script_env"); args != nil || env != nil {
		in = once(r, "installer", [2]*saltyaml.Node{args, env}, func() installer { return r.builtIn(s) })
		if note := in.versionError; note != nil && r.options.SaltVersion == "" && !s.In(s.Lookup("saltstrap")).Written("version") {
			s.Refuse("script_args", note.Message, note.Hint)
		}
	}
	h.Install, h.ForceConfig = in.Install, h.ForceConfig || in.force
	h.Install.ConfigureOnly = in.ConfigureOnly || script.none
	r.upgradeSettings(&h.Install, s)
	if dir := s.Word("tmp_dir"); dir != "" {
		if h.Install.TmpDir = dir; !path.IsAbs(dir) {
			s.Refuse("tmp_dir", "must be an absolute path", "")
		}
	}
	return in
}

func (r *resolver) builtIn(s option.Reader) installer {
	text := s.Text("script_args")
	args := once(r, "script_args", text, func() scriptargs.Args { return scriptargs.Parse(text) })
	for _, note := range args.Errors {
		s.Refuse("script_args", note.Message, note.Hint)
	}
	for _, note := range args.Warnings {
		s.Warn(s.At("script_args"), "script_args "+note.Message, note.Hint)
	}
	in := installer{force: args.Force, versionError: args.VersionError, Install: model.Install{
		Version: args.Version, HostSources: args.HostSources, Mirror: args.Mirror, Proxy: model.Secret(args.Proxy),
		SkipTLSVerify: args.Insecure, ExtraPackages: args.Packages, UpgradeSystem: args.Upgrade,
		ConfigureOnly: args.ConfigureOnly, NoStart: args.NoStart,
	}}
	if args.MinionJSON != "" {
		in.minion = minionJSON(s, args.MinionJSON)
	}
	if env := s.Mapping("script_env"); env != nil {
		for _, pair := range env.Pairs {
			in.variable(s, pair)
		}
	}
	if args.Master != "" {
		in.minion = layer.With(in.minion, "master", layer.Text(args.Master, s.At("script_args")))
	}
	return in
}

func minionJSON(s option.Reader, text string) *saltyaml.Node {
	at := s.At("script_args")
	settings, mistakes := saltyaml.Parse([]byte(text), func(int, int) saltyaml.Place { return at })
	if len(mistakes) > 0 || !settings.IsMap() {
		s.Refuse("script_args", "-j is not a JSON object", "move these settings to minion")
		return nil
	}
	s.Warn(at, "script_args -j is laid over the minion settings, where salt-cloud replaced them all", "move these settings to minion")
	return settings
}

// variable applies what bootstrap-salt.sh would have read from its environment.
func (in *installer) variable(s option.Reader, pair saltyaml.Pair) {
	name, at := pair.Key.Text, pair.Key.Place
	value := strings.TrimSpace(s.Scalar("each value of script_env", pair.Value))
	switch on := value == "1"; name {
	case "BS_FORCE_OVERWRITE":
		in.force = in.force || on
	case "BS_UPGRADE_SYS":
		in.UpgradeSystem = in.UpgradeSystem || on
	case "BS_INSECURE_DL":
		if in.SkipTLSVerify = in.SkipTLSVerify || on; on {
			s.Warn(at, name+" turns off TLS checks: anyone on the path can replace Salt's signing key and packages", "remove it")
		}
	case "BS_SALT_MASTER_ADDRESS":
		in.minion = layer.With(in.minion, "master", pair.Value)
	case "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY":
		if proxy, ok := scriptargs.ProxyURL(value); ok {
			in.Proxy = cmp.Or(in.Proxy, model.Secret(proxy))
		} else if value != "" {
			s.Error(pair.Value.Place, name+" is not the URL of a proxy", "write http://HOST:PORT")
		}
	case "BS_SALT_ETC_DIR":
		if path.Clean(value) != "/etc/salt" {
			s.Error(at, name+" is not supported: Salt's packages keep their configuration in /etc/salt", "remove it")
		}
	default:
		if !variableName.MatchString(name) || pair.Value.IsNull() {
			name = "..."
		}
		s.Warn(at, "script_env "+report.Quote(name)+" has no effect: no script is run", "")
	}
}

// localPath resolves a path that the operator wrote for this machine.
func localPath(text string) string { return source.Home(strings.TrimSpace(text)) }
