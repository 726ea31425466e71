//go:build long

package masters_test

import (
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestOneMasterThroughSaltAPIAndOneOverSSHOn3006(t *testing.T) {
	liveThroughAPI(site.New(t, testbed.SaltVersion(testbed.Salt3006)))
}
