package capture

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/accesslog"
	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/openapi"
	"github.com/chokepoint/chokepoint/internal/secret"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

func (in *inputs) readSpec(name string, text io.Reader) (err error) {
	if in.spec != nil {
		return errors.New("this is a second OpenAPI file: give only the main one, whose $refs may name the others")
	}
	source := openapi.Source{Name: filepath.Base(name), Host: in.options.Host}
	if source.Content, err = io.ReadAll(textfile.Limit(text, openapi.MaxMB)); err != nil {
		return err
	}
	// Standard input and a pipe have no folder. A Root lets no link lead out of one.
	if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
		folder, err := os.OpenRoot(filepath.Dir(name))
		if err != nil {
			return err
		}
		defer folder.Close()
		source.Folder = folder.FS()
	}
	in.spec, err = openapi.Read(source)
	return err
}

// SetParams reads the arguments of --param.
func (o *Options) SetParams(pairs []string) error {
	o.Params = map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if name = strings.Trim(name, "{} "); name == "" || value == "" {
			return errors.New("--param takes a name and a value, as in --param order_id=42")
		}
		o.Params[name] = value
	}
	return nil
}

// fillService makes the mix of a log, of a spec, or of both.
func (in *inputs) fillService() error {
	options := openapi.Options{Anonymizer: in.options.Anonymizer, Params: in.options.Params}
	switch {
	case in.spec == nil:
		return in.log.Fill(in.draft, accesslog.Guide{})
	case in.log == nil:
		in.spec.Fill(in.draft, options)
		return nil
	}
	j := &join{draft: in.draft, spec: in.spec, options: options, hasKeysFile: in.options.Keys != nil, keys: map[string]string{}}
	return in.log.Fill(in.draft, accesslog.Guide{Paths: in.spec.Routes(), Complete: j.match, Done: j.complete})
}

// join gives a log's requests the bodies, headers and credentials of a spec.
type join struct {
	draft       *draft.Draft
	spec        *openapi.Spec
	options     openapi.Options
	hasKeysFile bool
	// operations holds that of each of the draft's requests, or nil.
	operations []*openapi.Operation
	// keys holds the template of each key by its name, from its most frequent route.
	keys map[string]string
}

func (j *join) match(route accesslog.Route, _ *draft.Request) bool {
	for _, key := range route.Keys() {
		if name := secret.Words(key.Name); j.keys[name] == "" && !key.Secret && (!key.Supplied || j.hasKeysFile) && name != "id" {
			j.keys[name] = key.Mark(j.draft)
		}
	}
	operation := j.spec.Match(route.Method, route.Pattern())
	j.operations = append(j.operations, operation)
	return operation != nil
}

func (j *join) complete() {
	d := j.draft
	var calls []openapi.Call
	var onlyLogged, onlySpecified []string
	var loggedPercent float64
	for i, operation := range j.operations {
		if r := &d.Requests[i]; operation != nil {
			r.PublicBeyondPath, calls = true, append(calls, openapi.Call{Operation: operation, Request: r})
		} else {
			onlyLogged, loggedPercent = append(onlyLogged, r.Name), loggedPercent+r.Weight
			r.Comment = strings.TrimSpace("Not in the spec.\n" + r.Comment)
		}
	}
	for _, operation := range j.spec.Operations {
		if !slices.Contains(j.operations, operation) {
			onlySpecified = append(onlySpecified, operation.Name())
		}
	}
	if len(calls) == 0 {
		d.Warnf("no route of the log is in the spec, whose paths are like %.120q: are they of one service?", j.spec.Operations[0].Route)
	} else if len(onlyLogged) > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("Only in the log, with %.3g%% of the traffic: %s.", loggedPercent, openapi.Few(onlyLogged)))
	}
	if len(onlySpecified) > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("Only in the spec, or too rare in the log, and so left out: %s.", openapi.Few(onlySpecified)))
	}
	before := offPercent(d)
	j.spec.Complete(d, calls, j.keys, j.options)
	if after := offPercent(d); after > before {
		text := fmt.Sprintf("with what the spec rules out, %.3g%% of the traffic is switched off in all, so a verdict holds only for the rest", after)
		d.Comments = append(d.Comments, "Warning: "+text+".")
		d.Warnf("%s", text)
	}
}

func offPercent(d *draft.Draft) (sum float64) {
	for _, r := range d.Requests {
		if r.Off != "" {
			sum += r.Weight
		}
	}
	return sum
}
