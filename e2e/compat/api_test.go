package compat_test

import (
	"errors"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// exported loads the public packages of a source tree.
func exported(t *testing.T, dir string) types.Importer {
	list := exec.Command("go", "list", "-trimpath", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./mapfile", "./provision", "./bootstrap")
	list.Dir, list.Env, list.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
}

func TestExportedAPIRemains(t *testing.T) {
	before, now := exported(t, releasedTree(t)), exported(t, "../..")
	c := comparison{t, map[*types.Named]types.Type{}}
	for _, name := range []string{"mapfile", "provision", "bootstrap"} {
		was, err := before.Import("saltstrap/" + name)
		is, errNow := now.Import("saltstrap/" + name)
		if err := errors.Join(err, errNow); err != nil {
			t.Fatal(err)
		}
		for _, member := range was.Scope().Names() {
			// Only New makes a Host, from a shell that no program outside the module can have.
			if path := name + "." + member; token.IsExported(member) && path != "bootstrap.New" && path != "bootstrap.Host" {
				c.objects(path, was.Scope().Lookup(member), is.Scope().Lookup(member))
			}
		}
	}
	if len(c.successors) < 30 {
		t.Errorf("only %d types were compared", len(c.successors))
	}
}

// comparison lets a type move or be renamed, as long as it has one successor, with all its members.
type comparison struct {
	t          *testing.T
	successors map[*types.Named]types.Type
}

func (c comparison) objects(path string, was, is types.Object) {
	if reflect.TypeOf(was) != reflect.TypeOf(is) {
		c.t.Errorf("%s is gone, or is another kind of thing", path)
		return
	}
	if constant, ok := was.(*types.Const); ok && constant.Val().ExactString() != is.(*types.Const).Val().ExactString() {
		c.t.Errorf("%s has another value", path)
	}
	if !c.fits(path, was.Type(), is.Type()) {
		c.t.Errorf("%s was %s and is %s", path, was.Type(), is.Type())
	}
}

func (c comparison) fits(path string, was, is types.Type) bool {
	was, is = types.Unalias(was), types.Unalias(is)
	if reflect.TypeOf(was) != reflect.TypeOf(is) {
		return false
	}
	switch was := was.(type) {
	case *types.Named:
		return c.namedFits(path, was, is.(*types.Named))
	case *types.Struct:
		for i := range was.NumFields() {
			c.member(path, was.Field(i), is)
			if name := jsonName(was, i); name != "" && !slices.Contains(jsonNames(is.(*types.Struct)), name) {
				c.t.Errorf("%s has lost the JSON field %s", path, name)
			}
		}
		return true
	case *types.Signature:
		is := is.(*types.Signature)
		return was.Variadic() == is.Variadic() && c.fits(path, was.Params(), is.Params()) && c.fits(path, was.Results(), is.Results())
	case *types.Tuple:
		fits := was.Len() == is.(*types.Tuple).Len()
		for i := 0; fits && i < was.Len(); i++ {
			fits = c.fits(path, was.At(i).Type(), is.(*types.Tuple).At(i).Type())
		}
		return fits
	case *types.Map:
		return c.fits(path, was.Key(), is.(*types.Map).Key()) && c.fits(path, was.Elem(), is.(*types.Map).Elem())
	case container:
		return c.fits(path, was.Elem(), is.(container).Elem())
	}
	return was.String() == is.String()
}

func jsonName(of *types.Struct, field int) string {
	name, _, _ := strings.Cut(reflect.StructTag(of.Tag(field)).Get("json"), ",")
	return name
}

func jsonNames(of *types.Struct) (names []string) {
	for i := range of.NumFields() {
		if inner, ok := of.Field(i).Type().Underlying().(*types.Struct); ok && of.Field(i).Embedded() {
			names = append(names, jsonNames(inner)...)
		}
		names = append(names, jsonName(of, i))
	}
	return names
}

type container interface{ Elem() types.Type }

func (c comparison) namedFits(path string, was, is *types.Named) bool {
	if !strings.HasPrefix(was.String(), "saltstrap/") {
		return was.String() == is.String()
	}
	if successor, seen := c.successors[was]; seen {
		return types.Identical(successor, is)
	}
	c.successors[was] = is
	for method := range was.Methods() {
		c.member(path, method, is)
	}
	return c.fits(path, was.Underlying(), is.Underlying()) && (types.Comparable(is) || !types.Comparable(was))
}

func (c comparison) member(path string, was types.Object, of types.Type) {
	if was.Exported() {
		is, _, _ := types.LookupFieldOrMethod(of, true, nil, was.Name())
		c.objects(path+"."+was.Name(), was, is)
	}
}
