// Package layers_test holds the layers to their rules, indirect imports included.
// The linter sees only direct ones.
package layers_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestLayers(t *testing.T) {
	const (
		ssh      = "golang.org/x/crypto/ssh saltstrap/internal/sshconn saltstrap/internal/posixsh "
		drivers  = "google.golang.org/grpc go.mongodb.org "
		noIO     = ssh + drivers + "os/exec "
		topLayer = "saltstrap/provision saltstrap/cmd "
	)
	for layer, forbidden := range map[string]string{
		"provision/internal/plan/...": noIO + "saltstrap/bootstrap saltstrap/mapfile",
		"internal/model":              noIO,
		"internal/op":                 noIO,
		"internal/saltconf":           noIO,
		"internal/sshconn/...":        "saltstrap/internal/posixsh",
		"mapfile/...":                 ssh + drivers + topLayer + "saltstrap/bootstrap",
		"bootstrap/...":               drivers + topLayer + "saltstrap/mapfile saltstrap/internal/master",
		"cmd/...":                     "saltstrap/internal/testbed",
	} {
		list, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "saltstrap/"+layer).Output()
		if err != nil || len(list) == 0 {
			t.Fatalf("go list %s: %v", layer, err)
		}
		for line := range strings.Lines(string(list)) {
			imports := strings.Fields(line)
			for _, imported := range imports[1:] {
				if within(imported, forbidden) && !within(imports[0], forbidden) {
					t.Errorf("%s reaches %s, by way of %s", layer, imported, imports[0])
				}
			}
		}
	}
}

func within(path, trees string) bool {
	for tree := range strings.FieldsSeq(trees) {
		if strings.HasPrefix(path+"/", tree+"/") {
			return true
		}
	}
	return false
}
