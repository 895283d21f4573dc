package openapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// Options says where values come from.
type Options struct {
	// Anonymizer replaces what examples hold; nil keeps it.
	Anonymizer *anonymize.Anonymizer
	// Params are the user's values, by the name of a parameter or a property.
	// They may hold templates and variables.
	Params map[string]string
}

// Call is a request that a log has shown, with its path, query and weight.
type Call struct {
	Operation *Operation
	Request   *draft.Request
}

// Fill makes a mix of every operation, with equal weights.
func (s *Spec) Fill(d *draft.Draft, options Options) {
	d.Origin, d.Requests = s.Origin, make([]draft.Request, len(s.Operations))
	calls := make([]Call, len(s.Operations))
	for i, o := range s.Operations {
		d.Requests[i] = draft.Request{Name: o.Name(), Method: o.Method, Public: true}
		calls[i] = Call{o, &d.Requests[i]}
	}
	d.Comments = append(d.Comments, "A spec has no traffic, so the weights are equal. Set them, or import it together with an access log.")
	s.Complete(d, calls, nil, options)
	// What runs comes first.
	slices.SortStableFunc(d.Requests, func(a, b draft.Request) int { return min(len(a.Off), 1) - min(len(b.Off), 1) })
}

// Complete gives requests what the spec knows: bodies, headers and credentials,
// and a path if they have none. Known holds the templates of a log's keys, by name.
func (s *Spec) Complete(d *draft.Draft, calls []Call, known map[string]string, options Options) {
	used := map[string]bool{}
	routes := strings.Join(s.Routes(), "")
	given := func(at slot) (string, bool) {
		if at.fresh && strings.Contains(routes, "{"+at.name+"}") {
			return "", false // the user's value is of a thing that exists already
		}
		for _, name := range []string{at.column, at.name, strings.ToLower(at.name)} {
			if text, ok := options.Params[name]; ok && name != "" {
				used[name] = true
				return text, true
			}
		}
		text, ok := known[secret.Words(at.name)]
		return text, ok && at.key
	}
	pass := func(keep bool) (built []*builder) {
		left := maxFileValues
		for _, call := range calls {
			budget := max(minRequestValues, min(left, maxRequestValues))
			b := &builder{
				Operation: call.Operation, draft: d, request: call.Request, logged: call.Request.Path != "",
				maker: maker{spec: s, options: &options, given: given, method: call.Operation.Method, writes: call.Operation.Writes(), left: budget},
			}
			if !keep {
				b.request = new(*call.Request)
			}
			b.build()
			built, left = append(built, b), left-(budget-b.left)
		}
		return built
	}
	if options.Anonymizer != nil {
		options.Anonymizer.Study(func() { pass(false) })
	}
	built := pass(true)
	s.authorize(d, built)
	describe(d, built)
	for _, name := range slices.Sorted(maps.Keys(options.Params)) {
		if !used[name] {
			d.Warnf("--param %.40s matches no parameter or property", name)
		}
	}
	for _, warning := range s.Warnings {
		d.Warnf("%s", warning)
	}
}

// describe says what is switched off, what would switch it on, and what writes.
func describe(d *draft.Draft, built []*builder) {
	reasons, keys := map[string]int{}, map[string]int{}
	var writers []string
	for _, b := range built {
		if b.why != "" {
			reasons[b.why]++
		} else if b.isOn() && b.Writes() {
			writers, b.request.Comment = append(writers, b.Name()), strings.TrimSpace("WRITES\n"+b.request.Comment)
		}
		for _, name := range b.missing {
			if b.why == needsKeys {
				keys[name]++
			}
		}
	}
	if len(reasons) > 0 {
		d.Notes = append(d.Notes, "Switched off, each with a comment: "+commonest(reasons)+".")
	}
	if len(keys) > 0 {
		advice := "A made-up key finds nothing. Give real ones with --param NAME=VALUE, where a value may be a template such as " +
			"'{{int 1 500}}' or a data column. Requests that wait for each: " + commonest(keys) + "."
		d.Notes = append(d.Notes, advice)
	}
	if !slices.ContainsFunc(d.Requests, func(r draft.Request) bool { return r.Off == "" }) {
		d.Warnf("every request is switched off: see the comments in the scenario")
	}
	if len(writers) > 0 {
		text := fmt.Sprintf("THIS SCENARIO WRITES made-up data, in %s: run it only against a database that you can throw away", draft.Plural(len(writers), "request"))
		d.Comments = append(d.Comments, text+".")
		// Past the limit of warnings too.
		d.Warnings = append(d.Warnings, text+": "+Few(writers))
	}
}

// commonest lists names with their counts, as in "owner (12), repo (9)".
func commonest(counts map[string]int) string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d)", name, counts[name])
	}
	return Few(names)
}

// Few lists the first names for a terminal, and counts the rest.
func Few(names []string) string {
	const shown = 10
	text := inHeader(strings.Join(names[:min(len(names), shown)], ", "))
	if len(names) > shown {
		text += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return text
}
