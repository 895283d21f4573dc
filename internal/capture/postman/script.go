package postman

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Script is what can be told of a script by reading it.
type Script struct {
	// Folders leads to the folder that has it, if no request does.
	Folders []string
	// Other counts the statements that are neither among Sets nor lead up to one.
	Other int
	Sets  []Set
	// Computed names the variables that it sets in any other way.
	Computed []string
	// Status is the one that it asserts, or 0.
	Status int
	// Steers is set if it sends requests or changes their order, and Edits if it changes its own.
	Steers, Edits bool
}

// Set gives a variable a part of the reply, or else the constant Text.
type Set struct {
	Variable string
	// JSON has the keys and indexes that lead to the value.
	JSON           []string
	Header, Cookie string
	Text           string
}

// FromReply reports whether the value is no constant.
func (s Set) FromReply() bool { return s.JSON != nil || s.Header != "" || s.Cookie != "" }

// Path gives JSON in the scenario's form, such as items.0.id.
func (s Set) Path() string {
	var keys []string
	for _, key := range s.JSON {
		keys = append(keys, gjson.Escape(key))
	}
	return strings.Join(keys, ".")
}

// Effects says what running the script would have changed, if anything, as in `sets "nonce"`.
func (s Script) Effects() string {
	var effects []string
	if len(s.Computed) > 0 {
		effects = append(effects, "sets "+strings.Trim(fmt.Sprintf("%.40q", s.Computed), "[]"))
	}
	if s.Steers {
		effects = append(effects, "sends or skips requests")
	}
	if s.Edits {
		effects = append(effects, "changes the request")
	}
	return strings.Join(effects, "; ")
}

const (
	identifier = `[A-Za-z_$][\w$]*`
	quoted     = `["'` + "`" + `]([^"'` + "`" + `\\]*)["'` + "`" + `]`
	setter     = `(?:pm\.(?:environment|collectionVariables|globals|variables)\.set|postman\.set(?:Environment|Global)Variable)\s*\(\s*`
)

var (
	// Braces end a statement unless they belong to a destructuring, and a line
	// break unless the statement is plainly unfinished.
	token       = regexp.MustCompile(stringOrComment.String() + `|\{\}|(?:const|let|var)\s*\{[^{}]*\}|[(,=+?:|&]\s*\n|\n\s*[.)+?:|&]|[;{}\n]`)
	setCall     = regexp.MustCompile(`(?s)` + setter + quoted + `\s*,(.*)$`)
	assignment  = regexp.MustCompile(`(?s)^(?:(?:const|let|var)\s+)?(` + identifier + `)\s*([+-]?)=([^=>].*)$`)
	destructure = regexp.MustCompile(`(?s)^(?:const|let|var)\s*\{([^}]*)\}\s*=(.*)$`)
	wholeBody   = regexp.MustCompile(`^(pm\.response\.json\(\)|JSON\.parse\(\s*(responseBody|pm\.response\.text\(\))\s*\))`)
	header      = regexp.MustCompile(`^(?:pm\.response\.headers\.get|postman\.getResponseHeader)\(\s*` + quoted + `\s*\)$`)
	cookie      = regexp.MustCompile(`^(?:pm\.(?:response\.)?cookies\.get\(\s*` + quoted + `\s*\)|postman\.getResponseCookie\(\s*` + quoted + `\s*\)\.value)$`)
	constant    = regexp.MustCompile(`^(?:` + quoted + `|(-?[\d.]+|true|false))$`)
	local       = regexp.MustCompile(`^` + identifier)
	accessor    = regexp.MustCompile(`^\s*(?:\??\.(` + identifier + `)|(?:\?\.)?\[\s*(?:(\d+)|` + quoted + `)\s*\])`)
	// Guards, as in reply.user || {} and reply && reply.id, change nothing for a reply that has the value.
	fallback  = regexp.MustCompile(`\s*(\|\||\?\?)\s*(\{\}|\[\]|null|undefined|""|'')$`)
	guard     = regexp.MustCompile(`^([\w$.?\[\]]+\s*&&\s*)+`)
	asText    = regexp.MustCompile(`^String\((.*)\)$|^(.*)\.toString\(\)$`)
	status    = regexp.MustCompile(`^pm\.response\.to\.have\.status\(\s*([1-5]\d\d)\s*\)$|^pm\.expect\(pm\.response\.code\)\.to\.(?:be\.)?(?:eql|equal)\(([1-5]\d\d)\)$`)
	steering  = regexp.MustCompile(`\b(sendRequest|setNextRequest|skipRequest|runRequest)\b`)
	editing   = regexp.MustCompile(`pm\.request\.[\w.]*(add|upsert|remove|update)\w*\(|pm\.request\.[\w.]+\s*=[^=]`)
	branching = regexp.MustCompile(`\b(if|else|for|while|switch|forEach|catch)\b`)
	framing   = regexp.MustCompile(`^(\)*|try|console\..*|pm\.test\(.*|if\s*\(.*\))$`)
)

func readScript(item gjson.Result, listen string) Script {
	var code string
	for _, event := range item.Get("event").Array() {
		if event.Get("listen").String() == listen && !event.Get("disabled").Bool() {
			code += joined(event.Get("script.exec"), "\n") + "\n"
		}
	}
	return ParseScript(code)
}

// ParseScript follows values from the reply through local variables. It takes a
// condition around a capture to be true, as it is for a request that succeeds.
func ParseScript(code string) Script {
	code = withoutComments(code)
	s := Script{Steers: steering.MatchString(code), Edits: editing.MatchString(code)}
	known := locals{}
	var blocks []bool // for each open one, whether it may be skipped
	from := 0
	for _, at := range token.FindAllStringIndex(code+";", -1) {
		if at[1]-at[0] > 1 {
			continue
		}
		statement := strings.TrimSpace(code[from:at[0]])
		branches := branching.MatchString(withoutStrings(statement))
		s.read(statement, known, branches || slices.Contains(blocks, true))
		switch from = at[1]; {
		case at[0] == len(code):
		case code[at[0]] == '{':
			blocks = append(blocks, branches)
		case code[at[0]] == '}' && len(blocks) > 0:
			blocks = blocks[:len(blocks)-1]
		}
	}
	return s
}

func withoutStrings(code string) string { return stringOrComment.ReplaceAllString(code, `""`) }

func (s *Script) read(statement string, known locals, conditional bool) {
	if match := setCall.FindStringSubmatch(statement); match != nil {
		s.set(match[1], known, strings.TrimSuffix(match[2], ")"), conditional)
	} else if match := destructure.FindStringSubmatch(statement); match != nil {
		for field := range strings.SplitSeq(match[1], ",") {
			key, name, renamed := strings.Cut(field, ":")
			if !renamed {
				name = key
			}
			known.assign(strings.TrimSpace(name), match[2]+"."+strings.TrimSpace(key))
		}
	} else if match := assignment.FindStringSubmatch(statement); match != nil {
		if !known.assign(match[1], match[3]) || match[2] != "" || conditional && !known[match[1]].FromReply() {
			delete(known, match[1])
			s.Other++
		}
	} else if match := status.FindStringSubmatch(statement); match != nil && !conditional {
		s.Status = int(gjson.Parse(match[1] + match[2]).Int())
	} else if !framing.MatchString(statement) {
		s.Other++
	}
}

func (s *Script) set(variable string, known locals, expression string, conditional bool) {
	value, ok := known.evaluate(expression)
	earlier := slices.IndexFunc(s.Sets, func(set Set) bool { return set.Variable == variable })
	switch value.Variable = variable; {
	case conditional && earlier >= 0: // the other branch, for a failure
		s.Other++
		return
	case earlier >= 0:
		s.Sets = slices.Delete(s.Sets, earlier, earlier+1)
	}
	if wholeReply := value.JSON != nil && len(value.JSON) == 0; ok && !wholeReply && (value.FromReply() || !conditional) {
		s.Sets = append(s.Sets, value)
		return
	}
	if s.Other++; !slices.Contains(s.Computed, variable) {
		s.Computed = append(s.Computed, variable)
	}
}

// locals holds the script's variables whose value is known.
type locals map[string]Set

func (l locals) assign(name, expression string) bool {
	value, ok := l.evaluate(expression)
	if delete(l, name); ok {
		l[name] = value
	}
	return ok
}

func (l locals) evaluate(expression string) (value Set, ok bool) {
	expression = guard.ReplaceAllString(fallback.ReplaceAllString(strings.TrimSpace(expression), ""), "")
	if match := asText.FindStringSubmatch(expression); match != nil {
		expression = match[1] + match[2]
	}
	if match := header.FindStringSubmatch(expression); match != nil {
		return Set{Header: match[1]}, true
	}
	if match := cookie.FindStringSubmatch(expression); match != nil {
		return Set{Cookie: match[1] + match[2]}, true
	}
	if match := constant.FindStringSubmatch(expression); match != nil {
		return Set{Text: match[1] + match[2]}, !strings.Contains(expression, "${")
	}
	start := wholeBody.FindString(expression)
	if start != "" {
		value, ok = Set{JSON: []string{}}, true
	} else {
		start = local.FindString(expression)
		value, ok = l[start]
	}
	for rest := expression[len(start):]; ok && rest != ""; {
		match := accessor.FindStringSubmatch(rest)
		if match == nil || value.JSON == nil || match[1] == "length" {
			return Set{}, false
		}
		value.JSON, rest = append(slices.Clip(value.JSON), match[1]+match[2]+match[3]), rest[len(match[0]):]
	}
	return value, ok
}
