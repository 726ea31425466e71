package mapfile

import (
	"cmp"

	"saltstrap/internal/model"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/scriptargs"
)

const versionHint = "give a line such as 3008, a release such as 3008.5, master or keep"

// upgradeSettings lays saltstrap.version and saltstrap.health_check, then the flags, over what script_args said.
func (r *resolver) upgradeSettings(install *model.Install, s option.Reader) {
	own := s.In(s.Lookup("saltstrap"))
	written, ok := saltVersion(own.Word("version"))
	if !ok {
		own.Refuse("version", "is not a version of Salt", versionHint)
	}
	switch version := cmp.Or(r.options.SaltVersion, written); version {
	case "":
		install.VersionFromArgs = install.Version != ""
	case "keep", "master":
		install.Version, install.FollowMaster = "", version == "master"
	default:
		install.Version = version
	}

	if n := own.Node("health_check"); n != nil && n.Value() != false {
		install.HealthCheck = once(r, "health_check", n, func() []string {
			words, problem := saltCall(own.Text("health_check"))
			if problem != nil {
				own.Refuse("health_check", problem.Message, problem.Hint)
			}
			return words
		})
	}
	if r.options.HealthCheck != "" {
		install.HealthCheck, _ = saltCall(r.options.HealthCheck) // checkFlags has reported a mistake.
	}
}

func saltVersion(text string) (string, bool) {
	if text == "" || text == "keep" || text == "master" {
		return text, true
	}
	return scriptargs.Version(text)
}

// saltCall splits a Salt function and its arguments as a shell would.
func saltCall(text string) ([]string, *scriptargs.Note) {
	words, err := scriptargs.Words(text)
	if err != nil {
		return nil, &scriptargs.Note{Message: err.Error(), Hint: "quote the argument that holds it"}
	} else if len(words) > 0 && !saltFunction.MatchString(words[0]) {
		return nil, &scriptargs.Note{Message: "does not start with a Salt function",
			Hint: "write one such as state.apply or service.status, then its arguments"}
	}
	return words, nil
}
