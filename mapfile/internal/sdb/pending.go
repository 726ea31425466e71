package sdb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/secret"
)

// encrypted is the origin of a value of the gpg renderer.
const encrypted = "(encrypted with gpg)"

// parallel is also about what gpg-agent can decrypt at once in its locked memory.
const parallel = 8

// request is a value that is fetched only when a selected host needs it. Until then its node is null.
type request struct{ profile, key string }

// fromAnsible is the origin of a value that Ansible decrypts or looks up.
const fromAnsible = "(a secret in Ansible)"

// Defer makes n pending. When a selected host needs it, it is asked of store, which is a session of Ansible.
func (r *Resolver) Defer(n *saltyaml.Node, store secret.Store, key string) {
	profile := fmt.Sprintf("/ansible/%p", store)
	r.opened[profile] = store
	r.postpone(n, request{profile, key}, fromAnsible)
}

func (r *Resolver) postpone(n *saltyaml.Node, what request, origin string) {
	*n = saltyaml.Node{Place: n.Place, Field: n.Field, Anchored: n.Anchored, Opaque: true}
	r.pending[n], r.origins[n] = what, cmp.Or(r.origins[n], origin)
}

// Decrypt is Salt's gpg renderer: each text at or below n that holds a PGP message becomes pending.
func (r *Resolver) Decrypt(n *saltyaml.Node) {
	walk(n, func(n *saltyaml.Node) {
		if n.Kind == saltyaml.String && strings.Contains(n.Text, secret.PGPHeader) {
			r.postpone(n, request{gpgProfile, n.Text}, encrypted)
		}
	})
}

func walk(n *saltyaml.Node, visit func(*saltyaml.Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, item := range n.Items {
		walk(item, visit)
	}
	for _, pair := range n.Pairs {
		walk(pair.Value, visit)
	}
}

// AnyPending reports whether some value has not been fetched.
func (r *Resolver) AnyPending() bool { return len(r.pending) > 0 }

// Pending reports whether n stands for a value that has not been fetched.
func (r *Resolver) Pending(n *saltyaml.Node) bool {
	_, pending := r.pending[n]
	return pending
}

// Complete asks for all that is pending at or below n, and reports whether there is nothing.
func (r *Resolver) Complete(n *saltyaml.Node, to *report.Report) bool {
	complete := true
	walk(n, func(n *saltyaml.Node) {
		if r.Pending(n) {
			complete = r.Usable(n, to)
		}
	})
	return complete
}

// AllowPending ends the listing of hosts, during which any pending value that is used is a mistake.
func (r *Resolver) AllowPending() { r.allowPending = true }

// RefusePending reports a pending n, which is called name, where the whole fleet depends on it.
func (r *Resolver) RefusePending(n *saltyaml.Node, name string, to *report.Report) {
	if r.Pending(n) {
		to.Error(n.Place, name+" is needed before hosts are selected, and secrets are fetched only afterwards",
			"write it out, or use the env or yaml driver; within a block, each value can be a secret of its own")
	}
}

// want checks a pending value as far as that needs no I/O, and has the Fetch that is under way get it.
func (r *Resolver) want(n *saltyaml.Node, to *report.Report) {
	if !r.allowPending {
		r.RefusePending(n, "this value", to)
		return
	}
	store, s := r.open(r.pending[n].profile)
	if s.mistake != nil {
		to.Error(s.mistake.Place, s.mistake.Message, s.mistake.Hint)
	} else if failed := store.Check(r.pending[n].key); failed != nil {
		r.fail(n, failed, 0, to)
	} else if r.wanted != nil {
		r.wanted[n] = true
	}
}

func (r *Resolver) fail(n *saltyaml.Node, failed *secret.Failure, others int, to *report.Report) {
	what := "cannot fetch " + r.origins[n]
	switch r.origins[n] {
	case encrypted:
		what = "cannot decrypt the PGP message"
	case fromAnsible:
		what = "cannot render " + n.Field
	}
	if others > 0 {
		what += fmt.Sprintf(" and %d more", others)
	}
	to.Error(n.Place, what+": "+failed.Cause, failed.Hint)
}

// Fetch calls read, and fills in the pending values for which that asked Usable. It repeats this until
// read asks for none, since one value can make another matter. It gives the texts that were fetched.
func (r *Resolver) Fetch(ctx context.Context, to *report.Report, read func()) []string {
	f := &fetch{Resolver: r, to: to, stores: map[string]secret.Store{}, opening: map[string]bool{}}
	for r.AnyPending() && !to.Failed() {
		r.wanted = map[*saltyaml.Node]bool{}
		read()
		nodes := slices.Collect(maps.Keys(r.wanted))
		if r.wanted = nil; len(nodes) == 0 {
			break
		}
		f.fill(ctx, nodes)
	}
	for _, store := range f.stores {
		if vault, ok := store.(*secret.Vault); ok {
			vault.Close(ctx)
		}
	}
	slices.Sort(f.texts)
	return slices.Compact(f.texts)
}

// fetch is the state of one Fetch.
type fetch struct {
	*Resolver
	to      *report.Report
	stores  map[string]secret.Store
	opening map[string]bool
	texts   []string
}

// fill leaves no node pending, unless it reports a failure.
func (f *fetch) fill(ctx context.Context, nodes []*saltyaml.Node) {
	slices.SortFunc(nodes, func(a, b *saltyaml.Node) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column),
			cmp.Compare(f.origins[a], f.origins[b]))
	})
	for _, n := range nodes {
		if f.Pending(n) && !f.prepare(ctx, n) {
			return
		}
	}
	nodes = slices.DeleteFunc(nodes, func(n *saltyaml.Node) bool { return !f.Pending(n) })
	values, failures := make([]*saltyaml.Node, len(nodes)), make([]*secret.Failure, len(nodes))
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, n := range nodes {
		group.Go(func() error {
			store, key := f.stores[f.pending[n].profile], f.pending[n].key
			if failures[i] = store.Check(key); failures[i] == nil {
				values[i], failures[i] = store.Get(ctx, key)
			}
			return nil
		})
	}
	_ = group.Wait() // The failures are in their slice.

	f.report(nodes, failures)
	for i, n := range nodes {
		if failures[i] == nil {
			f.set(n, values[i])
		}
	}
}

// prepare opens the store of n, after fetching those of its settings that are secrets themselves.
func (f *fetch) prepare(ctx context.Context, n *saltyaml.Node) bool {
	profile := f.pending[n].profile
	if f.stores[profile] != nil {
		return true
	}
	store, s := f.open(profile)
	if s.mistake != nil {
		f.to.Error(s.mistake.Place, s.mistake.Message, s.mistake.Hint)
		return false
	}
	failed := s.unavailable
	if f.opening[profile] {
		failed = &secret.Failure{Cause: "it is needed to reach the place where it is kept"}
	}
	if failed != nil {
		f.fail(n, failed, 0, f.to)
		return false
	}
	if len(s.waitsFor) > 0 {
		f.opening[profile] = true
		if f.fill(ctx, s.waitsFor); f.to.Failed() {
			return false
		}
		f.opening[profile] = false
		return f.prepare(ctx, n)
	}
	f.stores[profile] = store
	return true
}

// report names each failure once, at the first secret that it affects.
func (f *fetch) report(nodes []*saltyaml.Node, failures []*secret.Failure) {
	affected := map[*secret.Failure]map[request]bool{}
	for i, failed := range failures {
		if affected[failed] == nil {
			affected[failed] = map[request]bool{}
		}
		affected[failed][f.pending[nodes[i]]] = true
	}
	for i, failed := range failures {
		if failed != nil && affected[failed] != nil {
			f.fail(nodes[i], failed, len(affected[failed])-1, f.to)
			delete(affected, failed)
		}
	}
}

func (f *fetch) set(n, value *saltyaml.Node) {
	n.Kind, n.Text, n.Items, n.Pairs = value.Kind, value.Text, value.Items, value.Pairs
	delete(f.pending, n)
	walk(n, func(part *saltyaml.Node) {
		part.Place, f.origins[part] = n.Place, f.origins[n]
		if part.IsScalar() {
			f.texts = append(f.texts, part.Text)
		}
	})
}
