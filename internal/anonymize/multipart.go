package anonymize

import (
	"bytes"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

var (
	blankLine     = lazy(`\r?\n\r?\n`)
	lineEnding    = lazy(`(\r?\n)?$`)
	partHeader    = lazy(`(?:([\w-]+)(: *))?([^\r\n]+)`)
	partParameter = lazy(`([\w*-]+)=((?i:utf-8'')?)("[^"]*"|[^;]*)|[^;\s]+`)
)

// multipart edits each part in place: mime/multipart would rewrite its headers.
func (a *Anonymizer) multipart(body []byte, boundary string, f field) []byte {
	delimiter := []byte("--" + a.keep(field{path: keyList}, boundary))
	parts := bytes.Split(body, delimiter)
	for i, part := range parts {
		blank := blankLine().FindIndex(part)
		if blank == nil {
			if len(bytes.Trim(part, "-\r\n")) > 0 {
				parts[i] = a.body(part, "", f)
			}
			continue
		}
		content := part[blank[1]:]
		ending := lineEnding().Find(content[max(0, len(content)-len("\r\n")):])
		content = content[:len(content)-len(ending)]
		head, contentType, named := a.partHead(string(part[:blank[0]]), f)
		if contentType != "" || textfile.IsBinary(content) || !utf8.Valid(content) {
			content = a.body(content, contentType, named)
		} else {
			content = []byte(a.value(named, string(content)))
		}
		parts[i] = bytes.Join([][]byte{[]byte(head), part[blank[0]:blank[1]], content, ending}, nil)
	}
	return bytes.Join(parts, delimiter)
}

// partHead edits a part's headers, and returns its type and its place.
func (a *Anonymizer) partHead(head string, f field) (edited, contentType string, named field) {
	f.depth++
	named = f
	disposition := func(parameter string) string {
		match := partParameter().FindStringSubmatch(parameter)
		text := unescape(strings.Trim(match[3], `"`), url.PathUnescape)
		var edited string
		switch strings.ToLower(match[1]) {
		case "":
			return a.name(f, keyList, parameter)
		case "name":
			edited, named = a.formName(f, text)
		default:
			suffix := a.keep(field{path: keyList}, extension().FindString(strings.ToLower(text)))
			stem := len(text) - len(suffix)
			edited = a.value(named.child(strings.TrimSuffix(match[1], "*")), text[:stem]) + text[stem:]
		}
		switch {
		case edited == text:
			return parameter
		case strings.HasPrefix(match[3], `"`):
			return match[1] + `="` + quotedParameter.Replace(edited) + `"`
		}
		return match[1] + "=" + match[2] + url.PathEscape(edited)
	}
	edited = partHeader().ReplaceAllStringFunc(head, func(line string) string {
		match := partHeader().FindStringSubmatch(line)
		switch strings.ToLower(match[1]) {
		case "content-disposition":
			return match[1] + match[2] + partParameter().ReplaceAllStringFunc(match[3], disposition)
		case "content-type":
			contentType = match[3]
		}
		return match[1] + match[2] + a.Header(match[1], match[3])
	})
	return edited, contentType, named
}

var quotedParameter = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A")
