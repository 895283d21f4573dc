package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/chokepoint/chokepoint/internal/capture/accesslog"
	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/openapi"
	"github.com/chokepoint/chokepoint/internal/capture/postman"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

// kind is a kind of file. A new one needs a row in kinds, a field in inputs for
// what it reads, and a case in fill.
type kind struct {
	name string
	// Kinds of one family can be imported together.
	family string
	// recognises gets the file's first 64 KB, without the space around them.
	recognises func(start []byte) bool
	// read gets the whole text, and limits its size.
	read func(in *inputs, name string, text io.Reader) error
}

// kinds are asked in this order, so the least particular come last.
var kinds = []kind{
	{"a Postman file", "postman", postman.Recognises, (*inputs).readPostman},
	{"an OpenAPI file", "service", openapi.Is, (*inputs).readSpec},
	{"an access log", "service", accesslog.Recognises, (*inputs).readLog},
	{"a HAR file", "traffic", isJSONObject, (*inputs).readHAR},
	{"curl commands", "traffic", isText, (*inputs).readCurl},
}

// inputs gathers what the files hold.
type inputs struct {
	options Options
	draft   *draft.Draft
	seen    []kind

	traffic *traffic
	browser browser
	postman collections
	log     *accesslog.Log
	spec    *openapi.Spec
}

func newInputs(options Options) *inputs {
	d := &draft.Draft{}
	return &inputs{options: options, draft: d, traffic: &traffic{draft: d}}
}

// fill makes the draft, once all files are read.
func (in *inputs) fill() error {
	if len(in.options.Params) > 0 && in.spec == nil {
		return errors.New("--param is for an OpenAPI file, and there is none")
	}
	switch in.seen[0].family {
	case "service":
		return in.fillService()
	case "postman":
		return in.postman.fill(in.draft, in.options)
	default:
		return in.traffic.fill(in.options, &in.browser)
	}
}

// admit refuses a file that cannot be joined with those before it.
func (in *inputs) admit(k kind) error {
	if i := slices.IndexFunc(in.seen, func(seen kind) bool { return seen.family != k.family }); i >= 0 {
		return fmt.Errorf("this was taken for %s, which cannot be joined with %s: import each by itself", k.name, in.seen[i].name)
	}
	in.seen = append(in.seen, k)
	return nil
}

func isJSONObject(start []byte) bool { return bytes.HasPrefix(start, []byte("{")) }

func isText(start []byte) bool { return !textfile.IsBinary(start[:min(len(start), 4096)]) }

func (in *inputs) readLog(name string, text io.Reader) error {
	if in.log == nil {
		in.log = accesslog.New(accesslog.Options{
			Host: in.options.Host, Anonymizer: in.options.Anonymizer, Keys: in.options.Keys, KeysPath: in.options.KeysPath,
		})
	}
	return in.log.Read(name, text)
}

func (in *inputs) readHAR(_ string, text io.Reader) error {
	// A HAR file sorts its own entries, so it is read apart from the other files.
	file := &traffic{draft: in.draft}
	err := file.readHAR(textfile.Limit(text, maxHARMB), &in.browser)
	in.traffic.requests = append(in.traffic.requests, file.requests...)
	return err
}

func (in *inputs) readCurl(_ string, text io.Reader) error {
	commands, err := io.ReadAll(textfile.Limit(text, maxCurlMB))
	if err != nil {
		return err
	}
	return in.traffic.readCurl(string(textfile.Unfence(textfile.Decode(commands))), in.options.ReadFile)
}
