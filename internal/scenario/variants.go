package scenario

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxVariants bounds a sweep of several lists, which multiply.
const maxVariants = 256

// setting is one thing that a variant changes. Given a list, it is swept.
type setting struct {
	label  string
	values value
	apply  func(*Variant, value)
}

func readVariants(v value, baseline *Data, used map[string]bool) []Variant {
	var variants []Variant
	taken := map[string]bool{}
	for _, item := range v.list() {
		s := item.section(sectionKeys["variant"])
		base := Variant{
			Name:  s.need("name").word(),
			Data:  readDataSection(s.get("data"), baseline, used),
			Apply: s.get("apply").literal(),
			Undo:  s.get("undo").literal(),

			Indexes:       readIndexes(s.get("indexes")),
			Rehearsals:    readRehearsals(s.get("rehearse")),
			OtherDatabase: s.get("other_database").integer(1, maxOtherDatabase),
		}
		if base.Name == "baseline" {
			s.get("name").failf("the baseline is the scenario itself, and always runs: give this variant another name")
		}
		if s.get("load").set() {
			base.Load = new(readLoad(s.get("load")))
		}
		for _, variant := range sweep(base, settingsOf(s)) {
			if taken[variant.Name] {
				item.failf("two variants are named %q", variant.Name)
			}
			taken[variant.Name] = true
			variants = append(variants, variant)
		}
		if len(variants) > maxVariants {
			item.failf("more than the limit of %d variants", maxVariants)
		}
	}
	return variants
}

func settingsOf(s section) []setting {
	settings := []setting{
		{"replicas", s.get("replicas"), func(to *Variant, v value) { to.Replicas = v.integer(1, maxReplicas) }},
		{"delay", s.get("tap").section([]string{"delay"}).get("delay"), func(to *Variant, v value) {
			to.TapDelay = new(v.duration())
		}},
	}
	for _, e := range s.get("env").entries() {
		name := variableName(e)
		settings = append(settings, setting{name, e.value, func(to *Variant, v value) {
			to.Env = withEntry(to.Env, name, v.text())
		}})
	}
	for _, e := range s.get("postgres").entries() {
		settings = append(settings, setting{e.name, required(e), func(to *Variant, v value) {
			to.Postgres = withEntry(to.Postgres, e.name, v.text())
		}})
	}
	return slices.Concat(settings,
		ownedSettings(s.get("role_settings"), "settings by role, as in {app: {jit: off}}",
			func(v *Variant) *map[string]map[string]string { return &v.RoleSettings }),
		ownedSettings(s.get("database_settings"), "settings by database, as in {shop: {jit: off}}",
			func(v *Variant) *map[string]map[string]string { return &v.DatabaseSettings }),
		ownedSettings(s.get("storage"), "options by table, as in {orders: {fillfactor: 50}}",
			func(v *Variant) *map[string]map[string]string { return &v.Storage }),
		pgBouncerSettings(s.get("pgbouncer")))
}

// ownedSettings reads values by their owner and name into a field of the variant.
func ownedSettings(v value, expected string, field func(*Variant) *map[string]map[string]string) (settings []setting) {
	for _, owner := range v.entries() {
		if !owner.value.is(yaml.MappingNode) {
			owner.key.failf("expected %s", expected)
		}
		for _, e := range owner.value.entries() {
			settings = append(settings, setting{e.name, required(e), func(to *Variant, v value) {
				m := field(to)
				*m = withEntry(*m, owner.name, withEntry((*m)[owner.name], e.name, v.text()))
			}})
		}
	}
	return settings
}

func required(e entry) value {
	if !e.value.set() {
		e.key.failf("%s has no value", e.name)
	}
	return e.value
}

func pgBouncerSettings(v value) []setting {
	if v.node == nil {
		return nil
	}
	mode, size := v, value{d: v.d}
	if v.is(yaml.MappingNode) {
		s := v.section(sectionKeys["pgbouncer"])
		if size = s.get("pool_size"); s.get("mode").set() {
			mode = s.get("mode")
		} else {
			mode.node = &yaml.Node{Kind: yaml.ScalarNode, Line: v.node.Line} // null: the default
		}
	}
	return []setting{
		{"mode", mode, func(to *Variant, v value) { to.PgBouncer = &PgBouncer{Mode: v.choice("transaction", "session")} }},
		{"pool_size", size, func(to *Variant, v value) {
			to.PgBouncer = &PgBouncer{Mode: to.PgBouncer.Mode, PoolSize: v.integer(1, maxUsers)}
		}},
	}
}

// sweep returns a variant for each combination of the settings' values.
func sweep(base Variant, settings []setting) []Variant {
	variants := []Variant{base}
	for _, s := range settings {
		if s.values.node == nil {
			continue
		}
		if !s.values.is(yaml.SequenceNode) {
			for i := range variants {
				s.apply(&variants[i], s.values)
			}
			continue
		}
		values := s.values.list()
		if count := len(values) * len(variants); count == 0 || count > maxVariants {
			s.values.failf("a sweep must make from 1 to %d variants, not %d", maxVariants, count)
			return nil
		}
		var product []Variant
		for _, variant := range variants {
			for _, v := range values {
				each := variant
				s.apply(&each, v)
				each.Name += " " + s.label + "=" + sweptLabel(v)
				product = append(product, each)
			}
		}
		variants = product
	}
	return variants
}

// sweptLabel shows a value as written, and no URL's password.
func sweptLabel(v value) string {
	text := v.literal()
	if at := strings.LastIndex(text, "@"); at >= 0 && scheme.MatchString(text) {
		return scheme.FindString(text) + text[at+1:]
	}
	if text == "" {
		return strconv.Quote(text)
	}
	return text
}

// withEntry copies, since the variants of a sweep start from the same map.
func withEntry[V any](m map[string]V, key string, v V) map[string]V {
	out := map[string]V{}
	maps.Copy(out, m)
	out[key] = v
	return out
}

// With returns the scenario with a variant's replicas, environment, load, data,
// rehearsals and tap delay. The rest of a variant changes the world, not the scenario.
// The copy shares only bodies, headers and rows, which nothing changes.
func (s *Scenario) With(v Variant) *Scenario {
	out := *s
	out.Variants = nil
	out.Requests = slices.Clone(s.Requests)
	out.Gauges = slices.Clone(s.Gauges)
	out.Rehearsals = slices.Concat(s.Rehearsals, v.Rehearsals)
	out.Load = s.Load.with(v.Load)
	if v.Data != nil {
		out.Data = v.Data
	}
	if s.Service != nil {
		out.Service = new(*s.Service)
		out.Service.Env = map[string]string{}
		maps.Copy(out.Service.Env, s.Service.Env)
		maps.Copy(out.Service.Env, v.Env)
		if v.Replicas > 0 {
			out.Service.Replicas = v.Replicas
		}
	}
	if s.Tap != nil {
		out.Tap = new(*s.Tap)
	}
	if v.TapDelay != nil {
		if out.Tap == nil {
			out.Tap = &Tap{}
		}
		out.Tap.Delay = *v.TapDelay
	}
	return &out
}
