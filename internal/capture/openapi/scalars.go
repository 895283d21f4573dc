package openapi

import (
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/secret"
)

// formats are made-up values. No name in them leads to a stranger's host.
var formats = map[string]string{
	"uuid": "{{uuid}}", "uuid4": "{{uuid}}", "guid": "{{uuid}}", "date-time": "{{now}}", "date": "2025-01-31", "time": "12:00:00Z", "duration": "PT1M",
	"email": "{{uuid}}@example.com", "idn-email": "{{uuid}}@example.com", "hostname": "host.example", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1",
	"uri": "https://host.example/", "url": "https://host.example/", "iri": "https://host.example/", "uri-reference": "/example",
	"byte": "ZXhhbXBsZQ==", "base64": "ZXhhbXBsZQ==", "password": "Aa1-{{uuid}}", "int32": "1", "int64": "1", "uint64": "1", "decimal": "1",
}

// Where a schema gives no format, the last word of a name often does.
var (
	namedFormats = map[string]string{"email": "email", "emails": "email", "url": "uri", "uri": "uri", "website": "uri", "password": "password"}
	uniqueName   = regexp.MustCompile(`(name|title|slug|login|key|code|sku|tag|(^|_)id)$`)
	// sample shows the widest value of each template, to check it against a schema.
	sample = strings.NewReplacer("{{uuid}}", "0a1b2c3d-4e5f-4a6b-8c7d-9e0f1a2b3c4d", "{{now}}", "2025-01-31T12:00:00.000Z", shortUnique, "123456789")
)

const shortUnique = "{{int 100000000 999999999}}"

func makeScalar(at slot, d *demands) (*value, error) {
	kind := d.kind()
	numeric := kind == "integer" || kind == "number"
	switch {
	case kind == "null":
		return fromLiteral("null"), nil
	case kind == "boolean":
		return fromLiteral("false"), nil
	case at.key && !strings.HasPrefix(d.Format, "date"):
		return &value{bare: numeric, missing: at.column}, nil
	case numeric && secret.Words(at.name) == "id" && d.Min == nil && d.Max == nil:
		return &value{text: shortUnique, template: true, bare: true}, nil
	case numeric:
		return fromLiteral(strconv.FormatFloat(makeNumber(d, at.nth), 'f', -1, 64)), nil
	case d.MinLength > maxRequestValues*bytesPerValue:
		return nil, errExplodes
	}
	return makeText(at, d)
}

// makeNumber gives 1, or the allowed number that is nearest to it.
func makeNumber(d *demands, nth int) float64 {
	step := 1.0
	if d.MultipleOf != nil && *d.MultipleOf > 0 && (d.kind() != "integer" || *d.MultipleOf >= 1) {
		step = *d.MultipleOf
	}
	steps := math.Ceil(1 / step)
	if d.Min != nil && steps*step <= *d.Min {
		if steps = math.Ceil(*d.Min / step); isExclusive(d.ExclusiveMin) && steps*step == *d.Min {
			steps++
		}
	}
	if steps += float64(nth); d.Max != nil && steps*step >= *d.Max {
		if steps = math.Floor(*d.Max / step); isExclusive(d.ExclusiveMax) && steps*step == *d.Max {
			steps--
		}
	}
	// 3 × 0.1 is not quite 0.3.
	number, _ := strconv.ParseFloat(strconv.FormatFloat(steps*step, 'g', 15, 64), 64)
	if d.Min != nil && d.Max != nil && d.kind() != "integer" && !d.allows(number) {
		number = *d.Min/2 + *d.Max/2
	}
	if math.IsInf(number, 0) || math.IsNaN(number) {
		return 1
	}
	return number
}

// makeText makes names differ from request to request, since they are often
// unique, and a run of conflicts measures nothing.
func makeText(at slot, d *demands) (*value, error) {
	words := secret.Words(at.name)
	candidates := []string{formats[d.Format], formats[namedFormats[words[strings.LastIndex(words, "_")+1:]]]}
	for _, format := range candidates[:2] {
		candidates = append(candidates, strings.Replace(format, "{{uuid}}", shortUnique, 1))
	}
	if uniqueName.MatchString(words) || at.nth > 0 {
		candidates = append(candidates, "x"+shortUnique, "{{uuid}}")
	}
	for _, text := range candidates {
		if text != "" && d.allows(sample.Replace(text)) {
			return &value{text: text, template: true}, nil
		}
	}
	text := "example" + strings.Repeat("x", max(0, int(d.MinLength)-len("example")))
	text = text[:*least(new(uint64(len(text))), d.MaxLength)]
	// Go lacks some of ECMAScript's patterns, and then any text is as good as another.
	if pattern, err := syntax.Parse(d.Pattern, syntax.Perl); err == nil && !d.allows(text) {
		for _, repeats := range []int{1, int(d.MinLength), int(d.MinLength) - 1, int(d.MinLength) / 2, 0} {
			var match strings.Builder
			if writeMatch(&match, pattern, repeats); d.allows(match.String()) {
				return &value{text: match.String()}, nil
			}
		}
		return nil, fmt.Errorf("no value was found for the pattern and length of %.40q", at.name)
	}
	return &value{text: text, file: d.Format == "binary" || d.kind() == "file"}, nil
}

// writeMatch writes text that a pattern matches, with each loop run so often.
func writeMatch(out *strings.Builder, pattern *syntax.Regexp, repeats int) {
	parts, times := pattern.Sub, 1
	switch pattern.Op {
	case syntax.OpLiteral:
		out.WriteString(string(pattern.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteByte('a')
	case syntax.OpCharClass:
		out.WriteString(memberOf(pattern.Rune))
	case syntax.OpAlternate:
		parts = parts[:1]
	case syntax.OpQuest:
		times = 0
	case syntax.OpStar:
		times = repeats
	case syntax.OpPlus:
		times = max(repeats, 1)
	case syntax.OpRepeat:
		if times = max(repeats, pattern.Min); pattern.Max >= 0 {
			times = min(times, pattern.Max)
		}
	}
	if times > 1 {
		repeats = 1 // or loops within loops would multiply
	}
	for ; times > 0 && out.Len() < maxRequestValues*bytesPerValue; times-- {
		for _, part := range parts {
			writeMatch(out, part, repeats)
		}
	}
}

// memberOf prefers a letter or digit among a class's ranges.
func memberOf(ranges []rune) string {
	for _, plain := range "aA1" {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= plain && plain <= ranges[i+1] {
				return string(plain)
			}
		}
	}
	return string(ranges[max(0, len(ranges)-2):][:min(1, len(ranges))])
}

// allows reports whether a string or a float64 is within the bounds.
func (d *demands) allows(scalar any) bool {
	bounds := d.Schema
	bounds.Format, bounds.Discriminator, bounds.ReadOnly = "", nil, false
	if _, err := syntax.Parse(bounds.Pattern, syntax.Perl); err != nil {
		bounds.Pattern = ""
	}
	if bounds.MultipleOf != nil && *bounds.MultipleOf < 1 {
		bounds.MultipleOf = nil // the library divides, and finds 0.3 no multiple of 0.1
	}
	return bounds.VisitJSON(scalar) == nil
}
