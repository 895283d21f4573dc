// Package postman owns Postman's file formats: collections of versions 2.0 and
// 2.1, environments, and the little of their scripts that can be understood
// without running them. It reads no other file, and knows no scenario.
package postman

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

// MaxFolders is the deepest nesting of folders that is read.
const MaxFolders = 50

// Collection holds the requests in the order in which Postman's runner sends them.
type Collection struct {
	Requests []Request
	// Scripts are those of the collection and its folders.
	Scripts []Script
	// Disabled counts the requests that are marked so, or lie in such a folder.
	Disabled int
}

// Request has all that it inherits. Its texts may hold {{variables}}.
type Request struct {
	// Folders leads from the top to the request.
	Folders []string
	Name    string
	Method  string
	// URL has its path variables filled in, and no disabled parameter.
	URL     string
	Headers []Pair
	Body    Body
	Auth    Auth
	// Variables lists the collection's and then each folder's; the last of a name holds.
	Variables []Pair
	// Before and After are its own pre-request and test scripts.
	Before, After Script
}

// Pair is an enabled header, field or variable.
type Pair struct {
	Key, Value string
	// Type is "secret" for such a variable, and "file" for such a field.
	Type        string
	ContentType string
}

// Auth is a kind of authentication, such as "bearer", with its settings.
type Auth struct {
	Type     string
	Settings map[string]string
}

// Recognises reports whether JSON that starts so is one of Postman's files, by
// the keys at its top. The start may end anywhere.
func Recognises(start []byte) bool {
	top, keys := unwrap(gjson.ParseBytes(textfile.Unfence(start))), map[string]bool{}
	if !top.IsObject() {
		return false
	}
	for key := range top.ForEach {
		keys[key.Str] = true
	}
	switch {
	case keys["log"], keys["openapi"], keys["swagger"]:
		return false
	case top.Get("info._postman_id").Exists(), strings.Contains(top.Get("info.schema").Str, "postman"), keys["_postman_variable_scope"]:
		return true
	}
	return top.Get("item.0.request").Exists() || top.Get("item.0.item").Exists() || keys["info"] && keys["item"] ||
		top.Get("variable.0.key").Exists() || top.Get("event.0.listen").Exists() || top.Get("values.0.key").Exists() ||
		keys["name"] && (keys["values"] || keys["order"] || keys["requests"]) || keys["version"] && keys["collections"]
}

// unwrap takes off what Postman's own API puts around a file.
func unwrap(top gjson.Result) gjson.Result {
	for _, wrapper := range []string{"collection", "environment"} {
		if inner := top.Get(wrapper); inner.IsObject() {
			return inner
		}
	}
	return top
}

// Read reads a collection, or else the variables of an environment or of globals.
func Read(content []byte) (c Collection, environment []Pair, err error) {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(content, new(struct{}))); ok {
		return c, nil, fmt.Errorf("line %d: not valid JSON (%w): export it from Postman again", textfile.Line(content, int(syntax.Offset)), syntax)
	}
	switch top := unwrap(gjson.ParseBytes(content)); {
	case top.Get("item").IsArray(), top.Get("item").IsObject():
		err = c.readFolder(top, Request{}, false)
	case top.Get("values").IsArray():
		environment = pairs(top.Get("values"))
	case top.Get("collections").Exists():
		err = errors.New("this is a dump of all Postman's data: export one collection, as Collection v2.1")
	case top.Get("requests").Exists():
		err = errors.New("this is a Postman collection of version 1: export it again as Collection v2.1, or convert it with postman-collection-transformer")
	default:
		err = errors.New("this is neither a Postman collection, which has a list under item, nor an environment, which has one under values")
	}
	return c, environment, err
}

func (c *Collection) readFolder(folder gjson.Result, above Request, disabled bool) error {
	if len(above.Folders) > MaxFolders {
		return fmt.Errorf("folders are nested deeper than the limit of %d levels", MaxFolders)
	}
	above.inherit(folder)
	for _, listen := range []string{"prerequest", "test"} {
		if script := readScript(folder, listen); script.Other+len(script.Sets) > 0 && !disabled {
			script.Folders = above.Folders
			c.Scripts = append(c.Scripts, script)
		}
	}
	for _, item := range folder.Get("item").Array() {
		r, off := above, disabled || item.Get("disabled").Bool()
		switch {
		case item.Get("item").Exists():
			r.Folders = append(slices.Clip(r.Folders), item.Get("name").String())
			if err := c.readFolder(item, r, off); err != nil {
				return err
			}
		case !item.Get("request").Exists():
		case off:
			c.Disabled++
		default:
			r.read(item)
			c.Requests = append(c.Requests, r)
		}
	}
	return nil
}

func (r *Request) inherit(level gjson.Result) {
	r.Variables = append(slices.Clip(r.Variables), pairs(level.Get("variable"))...)
	auth := level.Get("auth")
	kind := auth.Get("type").String()
	if kind == "" || kind == "inherit" {
		return
	}
	r.Auth = Auth{Type: kind, Settings: map[string]string{}}
	for _, p := range pairs(auth.Get(gjson.Escape(kind))) {
		r.Auth.Settings[p.Key] = p.Value
	}
}

func (r *Request) read(item gjson.Result) {
	request := item.Get("request")
	r.inherit(item)
	r.Name, r.Before, r.After = item.Get("name").String(), readScript(item, "prerequest"), readScript(item, "test")
	if request.Type == gjson.String {
		r.Method, r.URL = "GET", request.Str
		return
	}
	r.inherit(request)
	r.Method = strings.ToUpper(cmp.Or(strings.TrimSpace(request.Get("method").String()), "GET"))
	r.URL = readURL(request.Get("url"))
	headers := request.Get("header")
	r.Headers = pairs(headers)
	for line := range strings.Lines(headers.Str) {
		if name, value, found := strings.Cut(line, ":"); found && !strings.HasPrefix(name, "//") {
			r.Headers = append(r.Headers, Pair{Key: strings.TrimSpace(name), Value: strings.TrimSpace(value)})
		}
	}
	// Postman keeps the body of such a request in the file, and does not send it.
	pruned := slices.Contains([]string{"GET", "HEAD", "COPY", "PURGE", "UNLOCK"}, r.Method)
	if !pruned || item.Get("protocolProfileBehavior.disableBodyPruning").Bool() {
		r.Body = readBody(request.Get("body"))
	}
}

// pairs reads a list of keys and values, or the object that version 2.0 has for auth.
func pairs(list gjson.Result) (enabled []Pair) {
	if list.Type != gjson.JSON {
		return nil
	}
	for key, p := range list.ForEach {
		name := cmp.Or(p.Get("key").String(), p.Get("id").String())
		switch {
		case key.Type == gjson.String:
			enabled = append(enabled, Pair{Key: key.Str, Value: p.String()})
		case name != "" && !p.Get("disabled").Bool() && p.Get("enabled").Type != gjson.False:
			pair := Pair{name, p.Get("value").String(), p.Get("type").String(), p.Get("contentType").String()}
			if p.Get("secret").Bool() {
				pair.Type = "secret"
			}
			enabled = append(enabled, pair)
		}
	}
	return enabled
}
