package provision

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/pki"
	"saltstrap/provision/internal/hostrun"
)

func (s *session) MakeKey(context.Context, int) (pair pki.Pair, err error) {
	if s.name == "no-openssl" {
		return pair, errors.New("openssl: not found")
	}
	err = s.world.do(s, s.name+" make key", func() { pair.Public = s.world.newKey() })
	return pair, err
}

func TestOnlyABigFleetMakesItsOwnKeys(t *testing.T) {
	limit := hostrun.KeysPerCore * runtime.GOMAXPROCS(0)
	for size, want := range map[int]int{limit: 0, limit + 1: limit} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			ids := []string{"no-openssl"}
			for len(ids) < size {
				ids = append(ids, fmt.Sprint("web", len(ids)))
			}
			inModel(t, ids, func(f *modelFleet) {
				report, _ := f.run(command{goal: Apply})
				f.wantResults(report, slices.Repeat([]Result{Changed}, size)...)
				if got := strings.Count(strings.Join(f.trace, "\n"), " make key"); got != want {
					f.violate("%d hosts made their keys, want %d", got, want)
				}
			})
		})
	}
}
