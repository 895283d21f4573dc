package anonymize

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chokepoint/chokepoint/internal/secret"
)

// role is what a key says of its values.
type role int

const (
	unknownKey role = iota
	enumerationKey
	tenantKey
	quantityKey
	timeKey
	fieldsKey // a list of fields, to sort by or to select
	mapKey    // an object whose keys are data

	// Under these, even a small number or a recent date goes.
	nameKey
	personKey
	placeKey
	birthKey
	secretKey
)

func (r role) isPersonal() bool { return r >= nameKey }

// keyRoles are tried in order on a key in snake_case. A word that they lack
// costs a --keep, or leaves a small number in the list of what was kept.
var keyRoles = []struct {
	pattern func() *regexp.Regexp
	role    role
}{
	{lazy(`birth|geb(urt|oren|oort)|naissance|na[sc]+(iment|imient|ita)|urodz|рожд|出生|生年|生日|생년|(^|_)(dob|born|bday)(_|$)`), birthKey},
	{last(`lat|latitude|lon|lng|longitude|coordinates`), placeKey},
	{last(`(first|last|given|family|middle|full|sur|nick|user)_?name|user|login|handle|owner|author`), personKey},
	{last(`tenant(_id|_key|_name)?|sku`), tenantKey},
	{last(`sort|sort_(by|field|key|order)|order|order_?by|ordering|group_?by|field|column|select|include|expand`), fieldsKey},
	{last(`type|kind|status|state|mode|method|category|categorie|role|level|priority|unit|currency|country|locale|language|lang|` +
		`time_?zone|format|version|plan|tier|action|operation|operator|op|event|direction|dir|scope|channel|provider|platform|` +
		`frequency|interval|period|visibility|severity|stage|view|theme|colou?r|encoding|gender|typename|env|environment|` +
		`(status|country|currency|language|error|reason|type)_code|(type|operation|event|class|table|queue|topic|method)_name|` +
		`\w*typ|art|land|einheit|kategorie|statut|estado|tipo`), enumerationKey},
	{last(`count|quantity|qty|amount|total|subtotal|price|cost|fee|discount|rate|ratio|percent|weight|volume|size|length|width|height|` +
		`distance|capacity|stock|index|limit|offset|page|skip|top|duration|timeout|ttl|year|cent|byte|ms|second|minute|hour|` +
		`kg|gram|km|meter|max|min|\w*(anzahl|menge|betrag|summe|preis|gewicht|dauer)`), quantityKey},
	{last(`at|on|time|timestamp|ts|since|until|from|to|before|after|start|end|due|deadline|created|updated|modified|expires|` +
		`(start|end|due|order|delivery|created|invoice|from|to)_date`), timeKey},
	{last(`name|city|street|address|zip|post(al)?_?code|house_(number|no)|phone|salary|website|homepage`), nameKey},
}

func last(words string) func() *regexp.Regexp { return lazy(`(^|_)(` + words + `)s?$`) }

var (
	// vagueKey takes its meaning from the key above it, as in price[gte].
	vagueKey = lazy(`^(value|values|number|eq|ne|in|gte?|lte?|)$`)
	mapName  = lazy(`^(?:(.*)_)?by_(.+)$`)
	// notMap is the start of created_by_user and sort_by_fields.
	notMap = lazy(`(ed|sort|order|group|filter|search)$`)
)

func roleOfWords(words string) role {
	// A bare "key" is as often a label's.
	if words != "key" && secret.IsName(words) {
		return secretKey
	}
	if match := mapName().FindStringSubmatch(words); match != nil && !notMap().MatchString(match[1]) {
		return mapKey
	}
	for _, r := range keyRoles {
		if r.pattern().MatchString(words) {
			return r.role
		}
	}
	return unknownKey
}

// mappedBy returns what the keys below a key are: "status" for countByStatus.
func mappedBy(key string) string {
	if match := mapName().FindStringSubmatch(secret.Words(key)); match != nil {
		return match[2]
	}
	return ""
}

func (a *Anonymizer) roleOf(f field) role {
	r, known := a.roles[[2]string{f.parent, f.key}]
	if known {
		return r
	}
	key := secret.Words(f.key)
	r = roleOfWords(key)
	if above := roleOfWords(secret.Words(f.parent)); above == birthKey || above == secretKey && r == unknownKey ||
		above != mapKey && vagueKey().MatchString(key) {
		r = above
	}
	a.roles[[2]string{f.parent, f.key}] = r
	return r
}

var (
	nameShape  = lazy(`^[@$#_:~.-]*(\d?\pL[\pL\pM\d_.:$/()\[\]*?-]*)?$`)
	digitRuns  = lazy(`\d{4}|\d\D+\d+\D+\d`)
	gibberish  = lazy(`[b-df-hj-np-tv-xz]{9}|[a-z]{32}`)
	lowerStart = lazy(`^\p{Ll}\S*$`)
	heading    = lazy(`^\p{Lu}\p{Ll}+( \p{Ll}+)+$`)
	fieldWord  = lazy(`^(date|id|number|email|mail|code|title|text|value|nom|nombre)$`)
)

// A generated key such as kJhGfDsAqW falls into many short words.
const (
	maxShortWords   = 3
	minAverageBytes = 3
)

// isName reports whether a programmer may have chosen text to name something.
func isName(text string) bool {
	if strings.Contains(text, " ") {
		// "First Name" is a column's heading, and "Ann Roe" is not.
		return strings.Count(text, " ") < 4 && nameShape().MatchString(strings.ReplaceAll(text, " ", "_")) && !digitRuns().MatchString(text) &&
			(isVocabulary(text) || heading().MatchString(text))
	}
	words := secret.Words(text)
	breaks := strings.Count(words, "_")
	return nameShape().MatchString(text) && !digitRuns().MatchString(text) && !gibberish().MatchString(words) && utf8.ValidString(text) &&
		(breaks < maxShortWords || len(words)-breaks >= minAverageBytes*(breaks+1))
}

// isVocabulary reports whether text ends in a known key, or has a field's word.
func isVocabulary(text string) bool {
	words := secret.Words(text)
	return roleOfWords(words) != unknownKey || slices.ContainsFunc(strings.Split(words, "_"), fieldWord().MatchString)
}
