package rootshell

import (
	"context"
	"hash/maphash"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"saltstrap/internal/filedump"
	"saltstrap/internal/master"
	"saltstrap/internal/pki"
)

// searchesBeforeIndex is about how many searches cost as much as reading every key.
const searchesBeforeIndex = 8

var indexSeed = maphash.MakeSeed()

// keyIndex spares a long run the search of all accepted keys for each batch of writes. The
// master uses it only while its stamp shows that nobody else has changed them.
type keyIndex struct {
	// The lock is held during each script that moves the stamp.
	sync.Mutex
	stamp string
	// files may name some that have lost their key, since the master reads each one.
	files map[uint64][]string
	// searches counts the batches that went without it.
	searches int
	begun    atomic.Bool
}

func indexKey(key pki.PublicKey) uint64 {
	return maphash.String(indexSeed, digest(pki.Entry{Accepted: key}))
}

func (x *keyIndex) add(id string, key pki.PublicKey) {
	x.files[indexKey(key)] = append(x.files[indexKey(key)], "minions/"+id)
}

// holders lists the files that may hold any of the keys.
func (x *keyIndex) holders(keys []pki.PublicKey) string {
	var files []string
	for _, key := range keys {
		files = append(files, x.files[indexKey(key)]...)
	}
	return strings.Join(files, "\n")
}

// advance takes the output of a script that made the given changes. salt-key takes no
// lock, so the number of files must show that it did nothing meanwhile.
func (x *keyIndex) advance(output string, done ...master.Change) {
	if x.stamp == "" {
		return
	}
	count := filesIn(x.stamp)
	for _, change := range done {
		if change.From.Accepted != "" {
			count--
		}
		if change.To.Accepted != "" {
			count++
			x.add(change.ID, change.To.Accepted)
		}
	}
	if x.stamp = filedump.Parse(output).Facts["stamp"]; filesIn(x.stamp) != count {
		x.stamp, x.files = "", nil
	}
}

// gather is how long the next writes wait for others. Each batch has the master count its
// keys, so batches must grow with the keys if the cost of a host is to stay the same.
func (x *keyIndex) gather() time.Duration {
	return min(time.Duration(max(filesIn(x.stamp), 0))*20*time.Microsecond, maxGather)
}

func filesIn(stamp string) int {
	first, _, _ := strings.Cut(stamp, " ")
	count, err := strconv.Atoi(first)
	if err != nil {
		return -1
	}
	return count
}

// prepareIndex reads the keys once the searches have added up, and ever more rarely
// on a master where others write too. If that fails, the master goes on searching.
func (m *machine) prepareIndex(ctx context.Context) {
	x := &m.index
	if x.stamp != "" {
		return
	}
	x.searches++
	if powerOfTwo := x.searches&(x.searches-1) == 0; x.searches < searchesBeforeIndex || !powerOfTwo {
		return
	}
	x.begun.Store(true)
	stamp, err := m.check(ctx, m.historyCommand("read the state of the accepted keys", "lock_keys && keys_stamp", nil))
	if err != nil {
		return
	}
	entries, err := m.Keys(ctx)
	if err != nil {
		return
	}
	x.stamp, x.files = strings.TrimSpace(stamp), map[uint64][]string{}
	for id, entry := range entries {
		if entry.Accepted != "" {
			x.add(id, entry.Accepted)
		}
	}
}
