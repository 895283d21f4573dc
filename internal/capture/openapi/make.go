package openapi

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/chokepoint/chokepoint/internal/secret"
)

const (
	maxOperations = 20_000
	// One request may look at so many schemas and values, so many levels deep.
	maxRequestValues = 20_000
	maxRequestDepth  = 32
	// Once a spec's requests have used maxFileValues, each gets only this many.
	minRequestValues = 200
)

var (
	errEndless  = errors.New("its schema requires itself without end")
	errExplodes = fmt.Errorf("its schema passes the limit of %d values or %d levels", maxRequestValues, maxRequestDepth)
)

// maker makes the values of one request.
type maker struct {
	spec    *Spec
	options *Options
	// given returns what the user or a log supplies for a place.
	given  func(slot) (string, bool)
	method string
	left   int
	writes bool
	// open holds the schemas whose values are being made, one inside the other.
	open []*openapi3.Schema
}

func (m *maker) spend(values int) bool {
	m.left -= values
	return m.left >= 0
}

// slot is where a value goes.
type slot struct {
	name string
	// column is the name under which the user is asked for it.
	column string
	// key is set for what must name something that exists, and so cannot be made up.
	key bool
	// fresh is set for the name that a POST or a PATCH gives to something.
	fresh bool
	// nth tells the elements of a list apart.
	nth int
	// whole is set for the body itself.
	whole bool
}

func (s slot) element() slot { return slot{name: s.name, column: s.column, key: s.key} }

var (
	keyName   = regexp.MustCompile(`(^|_)(id|uuid|guid)s?$`)
	takenOnce = regexp.MustCompile(`^(name|user_?name|login|slug|e_?mail|sku)$`)
	freeText  = regexp.MustCompile(`^(description|title|notes?|comment|body|text|content|message)$`)
	ownedKey  = regexp.MustCompile(`(request|correlation|trace|idempotency|external)_id$`)
)

// slotOf tells keys by their names. A bare id in a POST is the new thing's own.
func (m *maker) slotOf(name string, inCreated bool) slot {
	words := secret.Words(name)
	inCreated = inCreated && m.method == "POST" && m.writes
	own := ownedKey.MatchString(words) || inCreated && (words == "id" || words == "uuid")
	return slot{
		name: name, column: columnOf(name, ""), key: keyName.MatchString(words) && !own,
		fresh: (inCreated || m.method == "PATCH") && (own || takenOnce.MatchString(words)),
	}
}

// make returns a value that the schemas allow: the first example that fits,
// else the default, else the least that they ask for.
func (m *maker) make(at slot, examples []string, refs ...*openapi3.SchemaRef) (*value, error) {
	d := m.demandsOf(refs...)
	d.examples = append(slices.Clip(examples), d.examples...)
	if len(d.parts) > 0 {
		if slices.Contains(m.open, d.parts[0]) {
			return nil, errEndless
		}
		m.open = append(m.open, d.parts[0])
		defer func() { m.open = m.open[:len(m.open)-1] }()
	}
	return m.meet(at, d)
}

func (m *maker) meet(at slot, d *demands) (*value, error) {
	if !m.spend(1) || len(m.open) > maxRequestDepth {
		return nil, errExplodes
	}
	if len(d.choices) > 0 {
		return m.meetAny(at, d)
	}
	kind := d.kind()
	if given, ok := m.given(at); ok && kind != "object" && kind != "array" {
		return &value{text: given, template: true, bare: kind == "integer" || kind == "number" || kind == "boolean"}, nil
	}
	for _, example := range append(d.examples, d.fallback) {
		if v := m.fromExample(at, example, d); v != nil {
			return v, nil
		}
	}
	switch allowed := slices.DeleteFunc(slices.Clone(d.enum), func(text string) bool { return text == "null" || text == `""` }); {
	case m.left < 0:
		return nil, errExplodes
	case d.unreadable != "":
		return nil, errors.New(d.unreadable)
	case len(allowed) > 0:
		return fromLiteral(allowed[at.nth%len(allowed)]), nil
	case len(d.enum) > 0:
		return fromLiteral(d.enum[0]), nil
	case kind == "object", kind == "" && at.whole:
		return m.makeObject(at, d)
	case kind == "array":
		return m.makeList(at, d)
	}
	v, err := makeScalar(at, d)
	if err == nil && !m.spend(len(v.text)/bytesPerValue) {
		return nil, errExplodes
	}
	return v, err
}

// meetAny takes the first branch that gives a value, and null only as a last resort.
func (m *maker) meetAny(at slot, d *demands) (*value, error) {
	if d.fallback != "" || len(d.examples) > 0 {
		if v := m.fromExample(at, append(d.examples, d.fallback)[0], d); v != nil && (v.list || v.object) {
			return v, nil // it need not be of the first branch
		}
	}
	var null *value
	failure := errEndless
	for _, branch := range d.choices[0] {
		schema := m.schemaOf(branch)
		if slices.Contains(m.open, schema) && !slices.Contains(d.parts, schema) {
			continue
		}
		// Cat has Pet's keys, and Pet is one of Cat and Dog: the choice is made.
		if slices.Contains(d.parts, schema) || !slices.ContainsFunc(d.choices[0], func(b *openapi3.SchemaRef) bool {
			return slices.Contains(d.parts, m.schemaOf(b))
		}) {
			m.open = append(m.open, schema)
			v, err := m.meet(at, m.choose(d, branch))
			m.open = m.open[:len(m.open)-1]
			switch {
			case err != nil:
				failure = err
			case v.isNull():
				null = v
			default:
				return v, nil
			}
		}
	}
	if null != nil {
		return null, nil
	}
	return nil, failure
}

func (m *maker) makeList(at slot, d *demands) (*value, error) {
	list := &value{list: true}
	count := max(d.MinItems, uint64(len(d.PrefixItems)), 1)
	for i := range int(*least(&count, d.MaxItems)) {
		refs, element := d.items, at.element()
		if i < len(d.PrefixItems) {
			refs = d.PrefixItems[i : i+1]
		} else if d.UniqueItems {
			element.nth = i
		}
		v, err := m.make(element, nil, refs...)
		if errors.Is(err, errEndless) && uint64(i) >= d.MinItems {
			break
		} else if err != nil {
			return nil, err
		}
		list.children = append(list.children, v)
	}
	return list, nil
}

// makeObject gives the required properties, and those with an example. Many
// generators mark none as required, so such a body gets all that are plain.
func (m *maker) makeObject(at slot, d *demands) (*value, error) {
	made := &value{object: true}
	names := slices.Concat(slices.Collect(maps.Keys(d.properties)), d.required)
	if len(names) == 0 && d.MinProps > 0 {
		for i := range min(d.MinProps, maxRequestValues) {
			names = append(names, fmt.Sprint("key", i+1))
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		refs, listed := d.properties[name]
		if !listed {
			refs = d.additional
		}
		property, place := m.demandsOf(refs...), m.slotOf(name, at.whole)
		place.nth = at.nth
		isTag := d.Discriminator != nil && d.Discriminator.PropertyName == name
		required := !listed || isTag || slices.Contains(d.required, name) || uint64(len(made.children)) < d.MinProps
		plain := at.whole && m.writes && len(d.required) == 0 && property.isPlain() && !keyName.MatchString(secret.Words(name))
		// A PATCH of every property would rename the thing, or make it public.
		plain = plain && (m.method != "PATCH" || freeText.MatchString(secret.Words(name)))
		// A constant often tells the service which of several schemas is meant.
		wanted := !property.Deprecated && (plain || len(property.examples) > 0 || len(property.enum) == 1)
		if at.whole && !wanted {
			_, wanted = m.given(place)
		}
		if property.ReadOnly || !required && !wanted {
			continue
		}
		v, err := m.make(place, nil, refs...)
		switch {
		case isTag && d.tag() != "" && (len(property.enum) == 0 || slices.Contains(property.enum, quote(d.tag()))):
			v = &value{text: d.tag()}
		case err != nil && !required && m.left >= 0:
			continue
		case errors.Is(err, errEndless) && property.Nullable:
			v = fromLiteral("null")
		case err != nil:
			return nil, err
		}
		v.name, v.optional = name, !required
		made.children = append(made.children, v)
	}
	if m.left < 0 {
		return nil, errExplodes
	}
	return made, nil
}

// isPlain reports a scalar that the service has no answer of its own for.
func (d *demands) isPlain() bool {
	return slices.Contains([]string{"string", "integer", "number", "boolean", "file"}, d.kind()) && d.fallback == "" && !d.Nullable
}
