// Package draft owns the scenario that an importer fills, and its printing. The
// rules for secrets and personal data are applied here, once, for every kind of
// input. It reads no input, and sends nothing.
//
// Every string in a draft is literal text: a "{{" or a "${" in it is escaped
// when it is printed. A template or a variable is put in as a mark, which
// [Draft.Template] and [Draft.Variable] hand out.
package draft

import (
	"fmt"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// Draft is a scenario with nothing yet hidden. Its zero value is ready to fill.
// One of Requests, Flow and Flows is set.
type Draft struct {
	// Origin is the scheme and host that ${TARGET} stands for, if it is known.
	Origin string
	// Comments head the file. No comment is anonymised, here or on a request.
	Comments        []string
	Insecure, HTTP2 bool
	Auth            Auth
	// Headers go with every request. Those that all of several requests share are moved here.
	Headers []scenario.Header
	// DataFile names the file whose columns the templates use, and DataOrder how its rows are taken.
	DataFile, DataOrder string

	Setup    []Request
	Requests []Request // a weighted mix
	Flow     []Request
	Flows    []Flow

	// Notes and Warnings are for standard error.
	Notes, Warnings []string

	marks     marks
	variables variables
}

// Flow is a named sequence with its share of the passes.
type Flow struct {
	Name, Comment string
	// Weight is left out if it is 0.
	Weight   float64
	Requests []Request
}

// Request is one request as it would be sent.
type Request struct {
	// Name is left out if it is empty. It is not anonymised.
	Name    string
	Comment string
	Method  string
	Path    string // from "/", with the query
	Headers []scenario.Header
	Body    []byte
	// Public spares the request the anonymiser, since it holds nobody's data.
	// Credentials in its headers and its query become variables all the same.
	Public bool
	// PublicBeyondPath spares it only the headers and the body.
	PublicBeyondPath bool
	// Weight is left out if it is 0.
	Weight float64
	// Off, if it is set, says why the request is printed with "weight: 0".
	Off      string
	Expect   Expect
	Captures []Capture
	Think    time.Duration
}

// Expect says which replies count as successes.
type Expect struct {
	Status []string // such as "201" or "2xx"
	Body   string
}

// Capture names a value of the reply, for Template(Name) in later requests.
type Capture struct {
	Name string
	// From is the scenario's key: json, header, html, pattern or cookie.
	From       string
	Expression string
	// Pattern, if it is set, picks a part of what From gives.
	Pattern string
}

// Auth has at most one of its fields set. Secrets in it must be variables.
type Auth struct {
	Bearer string
	Basic  *Basic
	OAuth2 *OAuth2
}

// Basic is a user with a password.
type Basic struct{ Username, Password string }

// OAuth2 is the scenario's section of that name. Empty fields are left out.
type OAuth2 struct {
	TokenURL, Grant, ClientID, ClientSecret, Username, Password, Audience string
	Scopes                                                                []string
}

// Variable is an environment variable, with what belongs in it.
type Variable struct{ Name, Meaning string }

// UseBearer authenticates with ${TOKEN}.
func (d *Draft) UseBearer() {
	d.Auth = Auth{Bearer: d.Variable("TOKEN", "the Authorization header, after Bearer")}
}

// UseBasic authenticates with ${BASIC_USER} and ${BASIC_PASSWORD}.
func (d *Draft) UseBasic() {
	d.Auth = Auth{Basic: &Basic{
		d.Variable("BASIC_USER", "the user of basic authentication"), d.Variable("BASIC_PASSWORD", "that user's password"),
	}}
}

// Warnf adds a warning, unless it is there already or there are too many to read.
func (d *Draft) Warnf(format string, args ...any) {
	const maxWarnings = 50
	if text := fmt.Sprintf(format, args...); len(d.Warnings) < maxWarnings && !slices.Contains(d.Warnings, text) {
		d.Warnings = append(d.Warnings, text)
	}
}

// Plural gives "1 request" or "2 requests".
func Plural[Count int | int64](count Count, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// all lists every request, in the order of the file.
func (d *Draft) all() (all []*Request) {
	lists := [][]Request{d.Setup, d.Requests, d.Flow}
	for _, flow := range d.Flows {
		lists = append(lists, flow.Requests)
	}
	for _, list := range lists {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}
