package anonymize

import (
	"net/http"
	"strings"

	"golang.org/x/text/currency"
)

// recentYear parts the dates of business from those of birth. It is fixed, so
// that the same input gives the same output.
const recentYear = "2020"

var (
	flag       = lazy(`^(?i:true|false|null|none|yes|no|on|off)$`)
	commonWord = lazy(`^(?i:asc|desc|all|any|auto|default|new|open|closed|active|inactive|enabled|disabled|pending|` +
		`draft|published|archived|deleted|done|completed|failed|cancell?ed|paid|shipped|delivered|approved|rejected|ok|error|` +
		`low|medium|high|normal|standard|express|basic|premium|public|private|admin|user|guest|test|demo|api|latest|recent|` +
		`daily|weekly|monthly|yearly|json|xml|csv|html|pdf|utf-?8|get|post|put|patch|delete|create|update|read|write|en|de|fr|es)$`)
	// standard matches a letter, a constant, a locale, a media type, a time zone, a version,
	// a time of day, a duration, and a quantity with its unit.
	standard = lazy(`^([A-Z]|[A-Z]+(_[A-Z]+)+|[a-z]{2}[-_][A-Z]{2}|(application|text|image|audio|video|multipart)/[a-z][\w.+-]*|` +
		`UTC|(Africa|America|Asia|Atlantic|Australia|Europe|Pacific|Etc)/[A-Za-z_/]+|v\d{1,3}(\.\d{1,3}){0,2}|\d\.\d\d?\.\d|` +
		`[0-2]?\d:[0-5]\d(:[0-5]\d)?|P(T?\d{1,3}[YMWDHS])+|\d{1,4}([.,]\d{1,3})? ?(%|€|ms|s|min|h|d|m|[ckm]m|k?g|ml|px|[kKMGT]i?B)|` +
		`[^\pL\pN\p{So}]{1,2})$`)
	enumeration = lazy(`^([\pL\pM\d_.:/+#-]{1,48}([,|] ?[\pL\d_.:-]{1,48})*|[a-z_:.]+( [a-z_:.]+){1,2}|(In|On|Not|Out of) [A-Za-z]+)$`)
	code        = lazy(`^[\w.:-]{1,64}$`)
	longDigits  = lazy(`\d{5}`)

	// An amount has cents; a longer whole number that is not round may be anybody's.
	smallNumber = lazy(`^-?(\d{1,3}|[1-9]\d0{2,5}|\d{1,6}[.,]\d\d?)$`)
	quantity    = lazy(`^[-+]?(\d{1,9}([.,]\d+)?([eE][-+]?\d+)?|\d{1,3}([., ]\d{3}){1,2}[.,]\d\d|\d{1,3}0+)$`)
	unixTime    = lazy(`^[12]\d{9}(\d{3}){0,3}(\.\d+)?$`)
)

// isHarmless holds the whole list of what stays.
func isHarmless(r role, text string) bool {
	if flag().MatchString(text) {
		return true
	}
	if r == birthKey {
		return false
	}
	if _, err := http.ParseTime(text); err == nil {
		return true
	}
	if match := dateShape().FindStringSubmatch(text); match != nil {
		recent := match[1]+match[2]+match[3] >= recentYear
		return r == timeKey || r == enumerationKey || exactTime().MatchString(text) || recent && (!r.isPersonal() || strings.Contains(text, ":"))
	}
	if r.isPersonal() {
		return r == personKey && smallNumber().MatchString(text) // as /users/42 does
	}
	if _, err := currency.ParseISO(text); err == nil && text == strings.ToUpper(text) {
		return true
	}
	if smallNumber().MatchString(text) || commonWord().MatchString(text) || standard().MatchString(text) || isSort(text, r == fieldsKey) {
		return true
	}
	switch r {
	case enumerationKey:
		return enumeration().MatchString(text) && !longDigits().MatchString(text) && kindOfShape(text) == "" &&
			(!strings.ContainsAny(text, "0123456789") || len(text) < 16 || isName(text))
	case tenantKey:
		return code().MatchString(text)
	case quantityKey:
		return quantity().MatchString(text) || len(text) <= 3 && code().MatchString(text) // "size": "XL"
	case timeKey:
		return unixTime().MatchString(text)
	}
	return false
}

const (
	month     = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}`
	year      = `((?:19|20)\d\d)`
	timeOfDay = `(?:,?[T ]\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[AP]M)? ?(?:Z|UTC|GMT)?(?:[-+ ]\d\d(?::?\d\d)?)?)?`
)

// datePattern may have a time of day after it, and clockPattern is one alone.
const (
	clockPattern = `(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:[.,]\d{1,9})?)?(?: ?[AP]M|Z|[-+]\d\d:\d\d)?`
	datePattern  = `(?:` + year + `(?:[-/.年][01]?\d[-/.月][0-3]?\d日?|-[01]\d|(?:0[1-9]|1[0-2])[0-3]\d(?:T\d{6}Z?)?)|` +
		`[0-3]?\d[-/.][0-3]?\d[-/.]` + year + `|(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:[0-3]?\d[ -]` + month + `[ -]|` + month + ` [0-3]?\d,? )` + year + `)` + timeOfDay
)

var (
	dateShape  = lazy(`^` + datePattern + `$`)
	clockShape = lazy(`^` + clockPattern + `$`)
)

// exactTime has seconds, which no record of a birth has.
var exactTime = lazy(`\d:\d\d:(0[1-9]|[1-5]\d)`)

const sortField = `[A-Za-z_][\w.]*`

var (
	sortTerm = lazy(`^(?i)[-+]?(?:\w+\((` + sortField + `)\)|(` + sortField + `|\*))?` +
		`(?:[ :|]*(?:asc|desc)(?:ending)?|[ :]-?1)?(?: nulls (?:first|last))?$`)
	sortDirection = lazy(`(?i)\w\)?[ :|.,_](asc|desc)(ending)?\b|^(asc|desc)\(|^-[a-z]+_[a-z_]+(,|$)`)
)

// isSort matches "created_at desc, id" and its kin. Without a direction, only
// the key can tell it from a list of names.
func isSort(text string, byKey bool) bool {
	if !byKey && !sortDirection().MatchString(text) {
		return false
	}
	for term := range strings.SplitSeq(strings.ReplaceAll(text, ";", ","), ",") {
		if match := sortTerm().FindStringSubmatch(strings.TrimSpace(term)); match == nil || !isName(strings.Trim(match[1]+match[2], "*")) {
			return false
		}
	}
	return true
}
