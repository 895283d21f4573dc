package capture

import (
	"errors"
	"fmt"
	"mime"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// These change what curl prints or how it connects, not the request.
var (
	idleSwitches = strings.Fields(`-s --silent -S --show-error -v --verbose -i --include -f --fail --fail-with-body
		-# --progress-bar --no-progress-meter -N --no-buffer -O --remote-name -J --remote-header-name -4 --ipv4 -6 --ipv6
		-0 --http1.0 --http1.1 --http3 --path-as-is --basic --raw --tlsv1.2 --tlsv1.3 --no-keepalive -q --disable`)
	idleOptions = strings.Fields(`-o --output -w --write-out -m --max-time --connect-timeout --retry --retry-delay
		--max-redirs -c --cookie-jar -D --dump-header`)
)

func (c *curlCall) parse(args []string) error {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if !strings.HasPrefix(arg, "-") || arg == "-" {
			c.urls = append(c.urls, arg)
			continue
		}
		// Short flags run together, as in -sSk and -XPOST.
		flag, attached := arg[:2], arg[2:]
		hasValue := attached != ""
		if flag == "--" {
			flag, attached, hasValue = strings.Cut(arg, "=")
		}
		if c.setSwitch(flag) {
			if attached != "" && len(flag) == 2 {
				args = slices.Insert(args, 0, "-"+attached)
			}
			continue
		}
		set := c.option(flag)
		if set == nil {
			name, _, _ := strings.Cut(flag, " ")
			return fmt.Errorf("the curl flag %.40s is not one that can be imported: remove it from the command", name)
		}
		if !hasValue {
			if len(args) == 0 {
				return fmt.Errorf("the curl flag %s has no value: the command was cut short", flag)
			}
			attached, args = args[0], args[1:]
		}
		if err := set(attached); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
	}
	return nil
}

func (c *curlCall) setSwitch(flag string) bool {
	switch flag {
	case "-G", "--get":
		c.get = true
	case "-I", "--head":
		c.head = true
	case "-k", "--insecure":
		c.insecure = true
	case "-g", "--globoff":
		c.globsOff = true
	case "--compressed":
		c.compressed = true
	case "--http2", "--http2-prior-knowledge":
		c.http2 = true
	case "-L", "--location":
		c.traffic.warnf("%s has no effect: redirects are not followed, so use the final URL", flag)
	default:
		return slices.Contains(idleSwitches, flag)
	}
	return true
}

// option returns what takes a flag's value, or nil for an unknown flag.
func (c *curlCall) option(flag string) func(string) error {
	simple := func(set func(string)) func(string) error {
		return func(value string) error { set(value); return nil }
	}
	into := func(list *[]string, convert func(string) (string, error)) func(string) error {
		return func(value string) error {
			converted, err := convert(value)
			*list = append(*list, converted)
			return err
		}
	}
	switch flag {
	case "--url":
		return simple(func(v string) { c.urls = append(c.urls, v) })
	case "-X", "--request":
		return simple(func(v string) { c.method = v })
	case "-H", "--header":
		return c.addHeader
	case "-A", "--user-agent":
		return simple(func(v string) { c.defaultHeader("User-Agent", v) })
	case "-e", "--referer":
		return simple(func(v string) { c.defaultHeader("Referer", strings.TrimSuffix(v, ";auto")) })
	case "-r", "--range":
		return simple(func(v string) { c.defaultHeader("Range", "bytes="+v) })
	case "--oauth2-bearer":
		return simple(func(v string) { c.defaultHeader("Authorization", "Bearer "+v) })
	case "-b", "--cookie":
		return simple(func(v string) { c.cookies = append(c.cookies, v) })
	case "-u", "--user":
		return simple(func(string) { c.basic = true })
	case "--data-raw":
		return simple(func(v string) { c.data = append(c.data, v) })
	case "-d", "--data", "--data-ascii":
		return into(&c.data, c.withoutLineBreaks)
	case "--data-binary":
		return into(&c.data, c.fileOrText)
	case "--data-urlencode":
		return into(&c.data, c.urlEncoded)
	case "--url-query":
		return into(&c.query, c.urlEncoded)
	case "--json":
		return c.addJSON
	case "-F", "--form":
		return c.addPart
	case "--form-string":
		return simple(func(v string) {
			name, content, _ := strings.Cut(v, "=")
			c.parts = append(c.parts, part{name: name, content: content})
		})
	case "-T", "--upload-file":
		return func(path string) error {
			content, err := c.file(path)
			c.upload = &content
			return err
		}
	}
	if slices.Contains(idleOptions, flag) {
		return simple(func(string) {})
	}
	return nil
}

func (c *curlCall) addHeader(line string) error {
	name, value, found := strings.Cut(line, ":")
	switch value = strings.TrimSpace(value); {
	case strings.HasPrefix(line, ":"): // a pseudo-header of HTTP/2
	case found && value == "":
		c.unset[strings.ToLower(name)] = true
	case found:
		c.headers = append(c.headers, scenario.Header{Name: name, Value: value})
	default:
		header, err := scenario.ParseHeader(line)
		c.headers = append(c.headers, header)
		return err
	}
	return nil
}

func (c *curlCall) file(path string) (string, error) {
	if path == "-" || c.readFile == nil {
		return "", errors.New("its data is not part of the command: save it to a file, and name that")
	}
	content, err := c.readFile(path)
	return string(content), err
}

func (c *curlCall) fileOrText(value string) (string, error) {
	if path, ok := strings.CutPrefix(value, "@"); ok {
		return c.file(path)
	}
	return value, nil
}

func (c *curlCall) withoutLineBreaks(value string) (string, error) {
	content, err := c.fileOrText(value)
	if strings.HasPrefix(value, "@") {
		content = strings.NewReplacer("\r", "", "\n", "").Replace(content)
	}
	return content, err
}

// addJSON appends with nothing in between, unlike -d.
func (c *curlCall) addJSON(value string) error {
	content, err := c.fileOrText(value)
	c.data, c.json = []string{strings.Join(c.data, "&") + content}, true
	return err
}

// urlEncoded reads "content", "=content", "name=content", "@file" or "name@file".
func (c *curlCall) urlEncoded(value string) (encoded string, err error) {
	name, content, found := strings.Cut(value, "=")
	if !found {
		if name, content, found = strings.Cut(value, "@"); found {
			content, err = c.file(content)
		} else {
			name, content = "", value
		}
	}
	if name != "" {
		name += "="
	}
	return name + url.QueryEscape(content), err
}

// addPart reads "name=text", "name=@upload" or "name=<file", each perhaps with
// ";type=" and ";filename=".
func (c *curlCall) addPart(value string) (err error) {
	name, content, found := strings.Cut(value, "=")
	if !found {
		return errors.New("expected name=value")
	}
	p := part{name: name}
	for {
		at := max(strings.LastIndex(content, ";type="), strings.LastIndex(content, ";filename="))
		if at < 0 {
			break
		}
		if key, setting, _ := strings.Cut(content[at+1:], "="); key == "type" {
			p.contentType = setting
		} else {
			p.fileName = unquote(setting)
		}
		content = content[:at]
	}
	if p.content = unquote(content); strings.HasPrefix(content, "@") || strings.HasPrefix(content, "<") {
		path := unquote(content[1:])
		p.content, err = c.file(path)
		if content[0] == '@' && p.fileName == "" {
			p.fileName = filepath.Base(path)
		}
		if content[0] == '@' && p.contentType == "" {
			p.contentType, _, _ = strings.Cut(mime.TypeByExtension(filepath.Ext(path)), ";")
		}
	}
	c.parts = append(c.parts, p)
	return err
}

func unquote(text string) string {
	if len(text) < 2 || text[0] != '"' || text[len(text)-1] != '"' {
		return text
	}
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(text[1 : len(text)-1])
}
