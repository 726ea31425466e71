package jinja

import (
	"encoding/json"
	"strconv"

	"saltstrap/internal/saltyaml"
)

const (
	onlyEnviron = "the only Salt function that templates can call is salt['environ.get']"
	misspelt    = "this value is an unquoted number that Salt would change, as it makes 3006.1 of 3006.10; put it in quotes"
)

// saltFunctions is the variable "salt", or with a module's name, "salt.environ".
type saltFunctions string

var globalFunctions = map[string]builtin{
	"range":     {"/start stop? step?", rangeFunction},
	"dict":      {"*", func(c *call) any { return c.update(c.newDict(), c.arguments) }},
	"namespace": {"*", func(c *call) any { return namespace{c.update(c.newDict(), c.arguments)} }},
	"raise":     {"msg", func(c *call) any { return c.fail("the template called raise()") }},
}

// globals returns the variables that every file sees.
func (r *renderer) globals() map[string]any {
	if r.context != nil {
		return r.context
	}
	r.context = map[string]any{"salt": saltFunctions("")}
	for name, b := range globalFunctions {
		r.context[name] = r.bound(b, nil)
	}
	for _, name := range []string{"cycler", "joiner", "lipsum", "odict", "self", "show_full_context"} {
		r.context[name] = Refusal(strconv.Quote(name) + " is not supported")
	}
	for name, value := range r.Vars {
		r.context[name] = r.fromGo(value)
	}
	return r.context
}

func rangeFunction(c *call) any {
	start, stop, step := 0, c.intArg(0, 0), c.intArg(2, 1)
	if !is[omitted](c.positional[1]) {
		start, stop = stop, c.intArg(1, 0)
	}
	if step == 0 {
		c.fail("the step of a range cannot be zero")
	}
	const limit = 1 << 53
	n := span(c.within(start, limit), c.within(stop, limit), c.within(step, limit))
	if n.count > maxRange {
		c.fail("a range can have at most %d numbers", maxRange)
	}
	return n
}

func (r *renderer) saltFunction(module saltFunctions, name string) any {
	switch string(module) + name {
	case "environ":
		return saltFunctions("environ.")
	case "environ.get":
		return r.bound(builtin{"key default?", func(c *call) any {
			if name := c.textArg(0, ""); r.Environ != nil {
				if value, found := r.Environ(name); found {
					return r.fromGo(value)
				}
			}
			return c.arg(1, c.unsetVariable(c.textArg(0, "")))
		}}, nil)
	}
	return r.refuse(onlyEnviron)
}

// unsetVariable is the empty text that environ.get gives for an unset variable. It may be tested,
// compared or replaced by a default. Any other use could leave a password empty, and is reported.
type unsetVariable struct {
	at   position
	name string
}

func (r *renderer) unsetVariable(name string) any {
	const maxReports = 20 // Each costs another rendering.
	if len(r.reported) == maxReports || r.reported[spot{r.at.name, r.at.offset}] {
		return ""
	}
	return unsetVariable{r.at, name}
}

func (r *renderer) misuse(v unsetVariable) {
	r.reported[spot{v.at.name, v.at.offset}] = true
	r.misused = v.at.error(Mistake, "environment variable "+strconv.Quote(v.name)+" is not set")
	panic(r.misused)
}

// spot is a position that holds from one rendering to the next.
type spot struct {
	file   string
	offset int
}

func (r *renderer) fromGo(value any) any {
	r.enter()
	defer r.leave()
	switch v := value.(type) {
	case nil, bool, int, string, Refusal:
		return v
	case json.Number:
		return number(v)
	case saltyaml.Spelled:
		return Refusal(misspelt)
	case []any:
		return &list{collect(transform(r.iterate(tuple(v)), r.fromGo))}
	case Dict:
		d := r.newDict()
		for _, pair := range v {
			r.put(d, pair.Key, r.fromGo(pair.Value))
		}
		return d
	}
	return Refusal("this value has a type that templates cannot use")
}

// number reads a number that prints as it was written. Any other would have to differ either from
// Salt or from what the user wrote, so it is refused when it is used.
func number(text json.Number) any {
	if n, err := strconv.Atoi(string(text)); err == nil && strconv.Itoa(n) == string(text) {
		return n
	}
	if f, err := text.Float64(); err == nil && formatFloat(f) == string(text) {
		return f
	}
	return Refusal(misspelt)
}
