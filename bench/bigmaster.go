package main

import (
	"fmt"

	"saltstrap/internal/testbed"
)

// fillKeys adds accepted keys of the size of RSA-4096. Salt reads a key only when its minion signs in.
const fillKeys = `cd "$1/minions" && /opt/saltstack/salt/bin/python3 - "$2" "$3" <<'END' && chown -R salt: .
import base64, os, sys, textwrap
for n in range(int(sys.argv[1]), int(sys.argv[2])):
    body = "\n".join(textwrap.wrap(base64.b64encode(os.urandom(550)).decode(), 64))
    with open(f"other{n}", "w") as key:
        key.write(f"-----BEGIN PUBLIC KEY-----\n{body}\n-----END PUBLIC KEY-----\n")
END`

// fillHistory logs each of those keys as accepted, after as many rekeys as make ten lines a key. No line
// names a cause, and there is no index: the first write builds that, as it does after an upgrade.
const fillHistory = `cd "$1" && /opt/saltstack/salt/bin/python3 - "$2" >.saltstrap-history.jsonl <<'END'
import hashlib, json, os, sys
def log(verb: str, act: str, minion: str, old: str, new: str) -> None:
    line = dict(time="2026-03-02T09:14:07Z", version=1, operator="ann", machine="ops1", verb=verb, run="K5ZQ3VJ7W2M4",
                act=act, id=minion, state="accepted", old=old, new=new)
    print(json.dumps(line, separators=(",", ":")))
for n in range(int(sys.argv[1])):
    with open(f"minions/other{n}", "rb") as key:
        present = hashlib.sha256(b"".join(key.readlines()[1:-1])).digest().hex(":")
    keys = [os.urandom(32).hex(":") for _ in range(5)] + [present]
    for old, new in zip(keys, keys[1:]):
        log("rekey", "delete", f"other{n}", old, "")
        log("rekey", "accept", f"other{n}", "", new)
END`

// oneHostOfMany works on one host, in turn under two masters with few keys and two with many.
func oneHostOfMany(l *lab) {
	const few = 10
	many := 50_000 / *shrink
	masters := map[int][]*testbed.Master{}
	for _, keys := range []int{few, many} {
		masters[keys] = l.Masters([]string{fmt.Sprint("a", keys), fmt.Sprint("b", keys)})
		for _, m := range masters[keys] {
			m.Run(fillKeys, m.KeyDir, "0", fmt.Sprint(keys))
			m.Run(fillHistory, m.KeyDir, fmt.Sprint(keys))
		}
	}
	// The first write on a master indexes its history, once and for all.
	indexing := map[int]samples{}
	for _, keys := range []int{few, many} {
		a, b := masters[keys][0], masters[keys][1]
		l.trust(a.Host, b.Host)
		revoke := l.Saltstrap("revoke", "-y", "-c", l.Home, "--id", "other0", "--master", a.Addr, "--master", b.Addr)
		indexing[keys] = samples{timed(fmt.Sprintf("the first write, %d keys", keys), revoke)}
	}
	row{fmt.Sprintf("`revoke` that first indexes %d lines of history", 10*many), l.SaltInUse(), "s", indexing[many]}.
		beside(fmt.Sprintf("%d lines", 10*few), indexing[few])
	works := []struct{ name, line string }{
		{"`apply`, 1 new host", "apply"}, {"`apply`, 1 converged host", "apply"}, {"Salt alone: `salt -L ID test.ping`", ""},
		{"`rekey`, 1 host", "rekey --all"}, {"`destroy`, 1 host", "destroy --all"},
	}
	seconds := map[int][]samples{few: make([]samples, len(works)), many: make([]samples, len(works))}
	for repeat := range *repeats {
		for _, keys := range []int{few, many} {
			first, h := masters[keys][0], l.Host(fmt.Sprintf("web%d-%d", repeat, keys), testbed.SaltInSources())
			l.trust(h, first.Host, masters[keys][1].Host)
			l.writeMap(masters[keys], []*testbed.Host{h})
			for i, work := range works {
				cmd := l.saltstrap(work.line + " -y")
				if work.line == "" {
					cmd = first.Command("salt", "-L", h.Name, "test.ping")
				}
				seconds[keys][i] = append(seconds[keys][i], timed(fmt.Sprintf("%s, %d keys", work.name, keys), cmd))
			}
			h.Stop()
		}
	}
	for i, work := range works {
		what := fmt.Sprintf("%s, %d keys, %d lines of history", work.name, many, 10*many)
		big, small := row{what, l.SaltInUse(), "s", seconds[many][i]}, fmt.Sprintf("%d keys, %d lines", few, 10*few)
		if work.line == "" {
			big.beside(small, seconds[few][i])
		} else {
			big.within(small, seconds[few][i], 1.5)
		}
	}
}
