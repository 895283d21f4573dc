package capture

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"mime"
	"regexp"
	"strings"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

const formType = "application/x-www-form-urlencoded"

// part is one field of a multipart form.
type part struct{ name, fileName, contentType, content string }

var partNameEscapes = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A")

// setMultipart builds the body around the captured boundary, if there is one.
// It writes the parts itself, since mime/multipart refuses some real boundaries.
func (r *request) setMultipart(parts []part) {
	contentType, _ := r.header("Content-Type")
	mediaType, parameters, _ := mime.ParseMediaType(contentType)
	boundary := parameters["boundary"]
	if boundary == "" {
		// No content holds its own hash, and the same input gives the same file.
		boundary = fmt.Sprintf("----------------%.12x", sha256.Sum256(fmt.Append(nil, parts)))
		r.headers = scenario.OverrideHeaders(r.headers, []scenario.Header{
			{Name: "Content-Type", Value: cmp.Or(mediaType, "multipart/form-data") + "; boundary=" + boundary},
		})
	}
	var body bytes.Buffer
	for _, p := range parts {
		fmt.Fprintf(&body, "--%s\r\nContent-Disposition: form-data; name=\"%s\"", boundary, partNameEscapes.Replace(p.name))
		if p.fileName != "" {
			fmt.Fprintf(&body, "; filename=\"%s\"", partNameEscapes.Replace(p.fileName))
			p.contentType = cmp.Or(p.contentType, "application/octet-stream")
		}
		if p.contentType != "" {
			body.WriteString("\r\nContent-Type: " + p.contentType)
		}
		body.WriteString("\r\n\r\n" + p.content + "\r\n")
	}
	body.WriteString("--" + boundary + "--\r\n")
	r.body = body.Bytes()
}

var emptyFilePart = regexp.MustCompile(`(?i)filename="[^"]+"\r\n(Content-Type:[^\r]*\r\n)?\r\n(\r\n)?--`)

func (t *traffic) warnOfEmptyFiles(r request) {
	if contentType, _ := r.header("Content-Type"); strings.HasPrefix(contentType, "multipart/") && emptyFilePart.Match(r.body) {
		t.warnf("a multipart body has a file without its bytes, which browsers leave out: " +
			"import a curl command with -F name=@FILE to send them")
	}
}
