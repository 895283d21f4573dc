package capture

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	powerShell = regexp.MustCompile(`(?im)^\s*(\$session = |Invoke-(WebRequest|RestMethod)\b)|^curl(\.exe)? [^\n]* ` + "`$")
	fetchCall  = regexp.MustCompile(`^\s*(await )?fetch\(`)
	prompt     = regexp.MustCompile(`^(\s*)[$%>] `)
)

const whatToCopy = `in the browser's Network panel, choose "Copy as cURL" or save a HAR file`

func (t *traffic) readCurl(text string, readFile func(string) ([]byte, error)) error {
	// Browsers escape the carriage returns of a body, so these came from an editor.
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	text = prompt.ReplaceAllString(text, "$1")
	split := splitBash
	switch start := text[:min(len(text), 8192)]; {
	case powerShell.MatchString(start):
		return errors.New(`this is PowerShell (Invoke-WebRequest or its quoting), not a curl command: choose "Copy as cURL (bash)" instead`)
	case fetchCall.MatchString(start):
		return errors.New("this is a JavaScript fetch call, not a curl command: " + whatToCopy)
	case cmdStyle.MatchString(start):
		split = splitCmd
	}
	commands, err := split(text)
	if err != nil {
		return err
	}
	if len(commands) == 0 {
		return errors.New("it is empty: " + whatToCopy)
	}
	for _, c := range commands {
		if err := t.addCurl(c.words, readFile); err != nil {
			return fmt.Errorf("line %d: %w", c.line, err)
		}
	}
	if len(t.requests) == 0 {
		return errors.New("no command asks for an http or https URL")
	}
	return nil
}

// curlCall gathers one command's flags.
type curlCall struct {
	request
	traffic  *traffic
	readFile func(string) ([]byte, error)

	urls, data, query, cookies []string
	parts                      []part
	// unset holds the headers that "-H Name:" turns off, in lower case.
	unset                                 map[string]bool
	get, head, json, compressed, globsOff bool
	upload                                *string
}

var urlGlobEscapes = strings.NewReplacer(`\[`, "[", `\]`, "]", `\{`, "{", `\}`, "}")

func (t *traffic) addCurl(words []string, readFile func(string) ([]byte, error)) error {
	if program := words[0][strings.LastIndexAny(words[0], `/\`)+1:]; program != "curl" && program != "curl.exe" {
		if strings.HasPrefix(words[0], "-") {
			return errors.New(`a line starts with a flag: end the line above it with \`)
		}
		return errors.New("expected a curl command or a HAR file, or else an access log, an OpenAPI file or a Postman collection: " + whatToCopy)
	}
	c := &curlCall{traffic: t, readFile: readFile, unset: map[string]bool{}}
	if err := c.parse(words[1:]); err != nil {
		return err
	}
	if len(c.urls) == 0 {
		return errors.New("the curl command has no URL")
	}
	if len(c.urls) > 1 && slices.ContainsFunc(c.urls, isBareWord) {
		// It may be part of a token, so it is not quoted.
		return errors.New("a word is neither a flag nor a URL: put quotes around a header or a body that holds spaces")
	}
	if err := c.finish(); err != nil {
		return err
	}
	for _, address := range c.urls {
		if inlineURL.MatchString(address) {
			t.warnf("skipped a URL that is not HTTP")
			continue
		}
		if !c.globsOff {
			address = urlGlobEscapes.Replace(address)
		}
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		r := c.request
		if err := r.setURL(address); err != nil {
			return err
		}
		r.addQuery(strings.Join(c.query, "&"))
		if r.method == "GET" && len(c.urls) == 1 && staticPath.MatchString(r.path) {
			t.warnf("some requests fetch images, scripts or styles: delete those that your service does not serve")
		}
		if err := t.add(r); err != nil {
			return err
		}
	}
	return nil
}

func isBareWord(word string) bool { return word != "localhost" && !strings.ContainsAny(word, ".:/") }

var inlineURL = regexp.MustCompile(`^(data|blob|wss?|chrome-extension|moz-extension):`)

func (r *request) addQuery(query string) {
	if query == "" {
		return
	}
	if strings.Contains(r.path, "?") {
		r.path += "&" + query
	} else {
		r.path += "?" + query
	}
}

// finish works out the method, the body and the headers that curl would add.
func (c *curlCall) finish() error {
	method, contentType := "GET", ""
	switch {
	case c.parts != nil && c.data != nil:
		return errors.New("curl takes -F or -d, not both")
	case c.get:
		c.query = append(c.data, c.query...)
	case c.parts != nil:
		method = "POST"
		c.setMultipart(c.parts)
	case c.upload != nil:
		method, c.body = "PUT", []byte(*c.upload)
	case c.data != nil:
		method, contentType, c.body = "POST", formType, []byte(strings.Join(c.data, "&"))
	}
	if c.head {
		method = "HEAD"
	}
	c.method = cmp.Or(c.method, method)
	add := func(name, value string) {
		if !c.unset[strings.ToLower(name)] {
			c.defaultHeader(name, value)
		}
	}
	if c.json {
		contentType = "application/json"
		add("Accept", contentType)
	}
	add("Content-Type", contentType)
	add("Cookie", strings.Join(c.cookies, "; "))
	if c.compressed {
		add("Accept-Encoding", "deflate, gzip")
	}
	c.traffic.warnOfEmptyFiles(c.request)
	return nil
}
