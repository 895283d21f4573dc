package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

// The sizes past which input is refused.
const (
	MaxScenarioMB = 256
	MaxBodyMB     = 256
	maxDataMB     = 512
	maxCACertMB   = 16
)

// Read parses a scenario file and reads the files that it names. Flags may
// still supply what it lacks, so call Validate before running it.
func Read(path string, lookupEnv func(string) (string, bool)) (*Scenario, error) {
	text, err := textfile.Read(path, MaxScenarioMB)
	if err != nil {
		return nil, err
	}
	return Parse(path, text, filepath.Dir(path), lookupEnv)
}

// Parse is Read for text at hand. Errors cite name, and paths start from dir.
// A nil lookupEnv is an empty environment.
func Parse(name string, text []byte, dir string, lookupEnv func(string) (string, bool)) (*Scenario, error) {
	root, err := parseYAML(name, textfile.Unfence(textfile.Decode(text)))
	if err != nil {
		return nil, err
	}
	if lookupEnv == nil {
		lookupEnv = func(string) (string, bool) { return "", false }
	}
	d := &decoder{file: name, dir: dir, lookupEnv: lookupEnv, places: map[string]string{}, variables: map[string]string{}}
	budget := maxValues
	if d.inspect(root, 0, &budget); d.err != nil {
		return nil, d.err
	}
	s := d.scenario(value{d, root, ""})
	if d.err != nil {
		return nil, d.err
	}
	return s, nil
}

var yamlLine = regexp.MustCompile(`^line (\d+): `)

func parseYAML(name string, text []byte) (*yaml.Node, error) {
	start := bytes.TrimSpace(text[:min(len(text), 200)])
	if bytes.HasPrefix(start, []byte("curl ")) || bytes.HasPrefix(start, []byte("{")) && bytes.Contains(start, []byte(`"log"`)) {
		return nil, fmt.Errorf("%s is captured traffic, not a scenario: convert it with `chokepoint import`", name)
	}
	documents := yaml.NewDecoder(bytes.NewReader(text))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fmt.Errorf("%s is empty: a scenario needs at least a line like `target: http://localhost:8080/`", name)
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(name, text, err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("%s:%d: a second YAML document starts here: keep one scenario to a file", name, document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func syntaxError(name string, text []byte, err error) error {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), "1"
	if match := yamlLine.FindStringSubmatch(message); match != nil {
		message, line = message[len(match[0]):], match[1]
	}
	hint := `check the indentation, and put quotes around a value that holds {{…}}, ${…} or ": "`
	switch {
	case strings.Contains(message, "anchor"):
		// The library's message quotes the value, which may be a password.
		return fmt.Errorf("%s: a value starts with * but names no anchor: put quotes around it", name)
	case bytes.Contains(text, []byte(":\u00a0")), bytes.Contains(text, []byte("\n\u00a0")):
		hint = "the file has non-breaking spaces, as text from a web page does: replace them with plain ones"
	case strings.Contains(message, "cannot start any token"), strings.Contains(message, "tab character"):
		hint = "indent with spaces, not tabs, and put quotes around a value that starts with @, % or `"
	case strings.Contains(message, "escape"), strings.Contains(message, "hexdecimal"):
		hint = "put single quotes around a value with backslashes"
	}
	return fmt.Errorf("%s:%s: not valid YAML: %s; %s", name, line, message, hint)
}
