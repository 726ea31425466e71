package packages

import (
	"saltstrap/internal/model"
	"saltstrap/internal/saltversion"
)

// PlanRelease is Plan with the release that a saved plan fixed, as long as that is one of those wanted.
func PlanRelease(want Want, host model.PackageFacts, release string) (model.PackageChange, error) {
	change, err := Plan(want, host)
	if err != nil || release == "" || change.Source.Name == "" || want.FollowMaster {
		return change, err
	}
	rule := saltversion.Want{Pin: want.Version, Ceiling: want.MasterVersion}
	if want.AllowNewer && want.Version != "" {
		rule.Ceiling = ""
	}
	if _, wanted := rule.Choose([]string{release}); !wanted {
		return change, nil
	}
	want.Version, want.VersionFromArgs = release, false
	fixed, err := Plan(want, host)
	// The host's own updates stay held to the line, as they would be without a saved plan.
	fixed.PinRelease = change.PinRelease
	return fixed, err
}
