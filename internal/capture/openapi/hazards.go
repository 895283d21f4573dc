package openapi

import (
	"regexp"
	"strings"

	"github.com/chokepoint/chokepoint/internal/secret"
)

// A spec lists all that can be done, also what nobody would do a thousand times
// a second. Only names tell, so this errs towards switching off.

func anyWord(list string) *regexp.Regexp {
	return regexp.MustCompile(`(^|_)(` + strings.Join(strings.Fields(list), "|") + `)(_|$)`)
}

var hazards = []struct {
	why string
	// always holds for any method, since old services log out by GET; writing
	// holds for those that write.
	always, writing *regexp.Regexp
}{
	{"it may end the session or change credentials",
		anyWord(`log_?(out|off) sign_?(out|off) revoke`),
		anyWord(`log_?in sign_?in o?auth authenticate tokens? sessions? passwords? credentials? secrets? keys api_?keys? mfa t?otp two_factor rotate regenerate`)},
	{"it is for administrators",
		anyWord(`admin actuator debug sudo shutdown reboot`),
		anyWord(`restart stop kill terminate maintenance migrate restore impersonate`)},
	{"it may destroy data",
		anyWord(`delete destroy purge wipe truncate`),
		anyWord(`remove clear drop erase flush prune reset cancel deactivate disable suspend ban transfer bulk all (un)?install`)},
	{"it may reach people, money or other systems",
		anyWord(`unsubscribe`),
		anyWord(`e?mails? sms send resend notify invites? invitations? (web)?hooks? mirrors? pay payments? payouts? charges? refunds?`)},
}

var (
	ownAccount = anyWord(`me self user account profile settings preferences config configuration avatar`)
	searching  = regexp.MustCompile(`(^|_)(search|query|filter|counts?|paginate|lookup)$`)
)

// words spells the fixed part of the route, and the verb of the operation's id.
func (o *Operation) words() (route, verb string) {
	verb, _, _ = strings.Cut(secret.Words(o.OperationID[strings.LastIndexAny(o.OperationID, "/.")+1:]), "_")
	return secret.Words(routeKey.ReplaceAllString(strings.TrimPrefix(o.Route, o.base), "/")), verb
}

// Writes reports whether the operation may change data. A POST that is named
// like a search is taken for one.
func (o *Operation) Writes() bool {
	route, _ := o.words()
	return o.Method != "GET" && o.Method != "HEAD" && (o.Method != "POST" || !searching.MatchString(route))
}

// hazard says why the user must switch the operation on; empty if they need not.
func (o *Operation) hazard(logged bool) string {
	if o.Method == "DELETE" {
		return "it deletes"
	}
	route, verb := o.words()
	for _, h := range hazards {
		if words := route + "_" + verb; h.always.MatchString(words) || o.Writes() && h.writing.MatchString(words) {
			return h.why
		}
	}
	if last := route[strings.LastIndex(route, "_")+1:]; o.Writes() && ownAccount.MatchString(last) && (o.Method != "POST" || last != "user" && last != "account") {
		return "it overwrites an account or its settings"
	}
	if (o.Method == "PUT" || o.Method == "PATCH") && !logged && !routeKey.MatchString(o.Route) {
		return "it has no key, so it may overwrite all that is there"
	}
	return ""
}
