package accesslog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/secret"
)

var (
	uuidShape = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	dateShape = regexp.MustCompile(`^(19|20)\d\d(-[01]\d(-[0-3]\d.*)?|(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01]))$`)
	// dataShape is no word of a route: it has an escape, an address, or more digits than v2 and oauth2 do.
	dataShape = regexp.MustCompile(`[^\w.$:-]|\d{3}|\d\D+\d.*\d|^[0-9a-f]{12,}$|.{49}`)
	extension = regexp.MustCompile(`.\.(json|xml|html?|csv|txt|pdf|atom|rss|ics|zip)$`)

	// mount is a word below which a service lists its resources, which may be many.
	mount = regexp.MustCompile(`^(?i:|api|apis|rest|admin|app|internal|public|rpc|services?|v\d.*|[a-z]{2}(-[a-z]{2})?)$`)
	// people are followed by somebody's name, however few the log has.
	people = regexp.MustCompile(`^(?i:u|people|(user|profile|member|customer|author|patient|employee|person|student|contact)s|by-?(user)?name)$`)
	// vagueName does not say what a key is of.
	vagueName = regexp.MustCompile(`^(?i:.?|id|pk|key|name|slug|uuid|guid|code|ref)$`)
	// holder is a collection, though it is no plural.
	holder = regexp.MustCompile(`^(?i:user|profile|member|customer|author|product|post|article|tag|category|blog|wiki|shop|org|team|[a-z])$`)
)

// routeWords stay, even among thousands of slugs. None is a likely name of a person.
var routeWords = strings.Fields(`about account activate activity add admin all api archive auth autocomplete avatar batch bulk by
	callback cancel cart change check checkout comments confirm count create current dashboard delete details download edit email
	events export favorite favorites featured feed filter follow followers following forgot graphql help history home import in index
	info invite items latest list log login logout lookup me mine my new notifications oauth orders out password popular posts
	preferences preview products profile query recent refresh register reset search self session sessions settings sign signin signout
	signup stats status suggest summary sync tags token top trending up update upload users v1 v2 v3 validate verify`)

func isRouteWord(word string) bool {
	parts := strings.FieldsFunc(word, func(r rune) bool { return r == '-' || r == '_' })
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !slices.Contains(routeWords, part) })
}

func isCollection(word string) bool {
	return holder.MatchString(word) || !mount.MatchString(word) && strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss")
}

// maxNumberDigits is past the ids of a sequence. Longer numbers are times, phone numbers and other sparse codes.
const maxNumberDigits = 9

func shapeOf(value string) Shape {
	switch {
	case len(value) >= 7 && dateShape.MatchString(value):
		return Date
	case isDigits(value) && len(value) <= maxNumberDigits && (value[0] != '0' || value == "0"):
		return Number
	case len(value) == 36 && uuidShape.MatchString(value):
		return UUID
	}
	return Text
}

// cutExtension parts "7.json".
func cutExtension(segment string) (stem, suffix string) {
	if dot := strings.LastIndexByte(segment, '.'); dot > 0 && extension.MatchString(segment[dot-1:]) {
		return segment[:dot], segment[dot:]
	}
	return segment, ""
}

var notInColumn = regexp.MustCompile(`[^a-z0-9]+`)

// columnName spells a word as a template may name it.
func columnName(word string) string {
	name := strings.Trim(notInColumn.ReplaceAllString(secret.Words(word), "_"), "_")
	if name == "" || slices.Contains([]string{"uuid", "seq", "user", "int", "now", "zipf"}, name) {
		return strings.TrimPrefix(name+"_key", "_")
	}
	return name
}

// keyName calls what follows /orders order_id.
func keyName(after string, shape Shape) string {
	switch {
	case mount.MatchString(after):
		after = ""
	case strings.HasSuffix(after, "ies"):
		after = strings.TrimSuffix(after, "ies") + "y"
	case isCollection(after):
		after = strings.TrimSuffix(after, "s")
	}
	return columnName(after + map[Shape]string{Text: "_key", Number: "_id", UUID: "_id", Date: "_date"}[shape])
}
