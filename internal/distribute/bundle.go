// Package distribute owns the Kubernetes manifest that runs a scenario's load
// from several pods. It only writes text: it talks to no cluster, and never
// puts the value of a variable into what it writes.
package distribute

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

const (
	// scenarioKey is the scenario's name in the ConfigMap.
	scenarioKey = "scenario.yaml"
	// maxConfigMapBytes is the API server's limit on the sum of a ConfigMap's values.
	maxConfigMapBytes = 1 << 20
)

// Bundle is a scenario with the files that it names, ready for a ConfigMap.
type Bundle struct {
	// Scenario is for checking the plan. Variables that are not set here have
	// stand-ins in it, so it must not be run.
	Scenario *scenario.Scenario
	// Variables are the ${NAME}s that the pods need, by name.
	Variables []Variable

	files map[string][]byte
}

// Pack reads a scenario and its files. lookupEnv serves only to check it.
func Pack(path string, lookupEnv func(string) (string, bool)) (*Bundle, error) {
	text, err := textfile.Read(path, scenario.MaxScenarioMB)
	if err != nil {
		return nil, err
	}
	b := &Bundle{files: map[string][]byte{}}
	var document yaml.Node
	// The scenario's own parser, which comes next, words a syntax error better.
	if yaml.Unmarshal(textfile.Unfence(textfile.Decode(text)), &document) != nil || len(document.Content) == 0 {
		_, err := scenario.Parse(path, text, filepath.Dir(path), lookupEnv)
		return nil, cmp.Or(err, fmt.Errorf("%s is not one plain YAML document", path))
	}
	whole, err := flatten(document.Content[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	check := &standIns{lookupEnv: lookupEnv, all: variablesOf(whole)}
	root := withoutExperiment(whole)
	if err := cmp.Or(refuseCredentials(path, root), b.addFiles(path, root)); err != nil {
		return nil, err
	}
	if b.Scenario, err = scenario.Parse(path, text, filepath.Dir(path), check.lookup); err != nil {
		return nil, check.explain(err)
	}
	b.Variables = variablesOf(root)

	var rewritten bytes.Buffer
	if err := encode(&rewritten, root); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	b.files[scenarioKey] = rewritten.Bytes()
	return b, b.checkSize()
}

var notInKey = regexp.MustCompile(`[^\w.-]+`)

// addFiles reads the files that the scenario names, and renames them in it,
// since a ConfigMap has no folders.
func (b *Bundle) addFiles(scenarioPath string, root *yaml.Node) error {
	keys := map[string]string{}
	for at, node := range scalars(root) {
		if strings.HasSuffix(at, "tap.tls_cert") || strings.HasSuffix(at, "tap.tls_key") {
			return fmt.Errorf("%s:%d: %s: a ConfigMap would show the tap's key to anyone who may read it; "+
				"leave the certificate out, and the tap makes its own", scenarioPath, node.Line, at)
		}
		if !slices.Contains([]string{"requests.body_file", "flow.body_file", "flows.requests.body_file", "setup.body_file", "data", "data.file", "cacert"}, at) {
			continue
		}
		path := strings.TrimSpace(node.Value)
		if strings.Contains(path, "${") {
			return fmt.Errorf("%s:%d: %s: the file is packed now, so its name cannot hold a variable; write the name out", scenarioPath, node.Line, at)
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(scenarioPath), path)
		}
		if keys[path] == "" {
			content, err := textfile.Read(path, scenario.MaxBodyMB)
			if err != nil {
				return fmt.Errorf("%s:%d: %s: %w", scenarioPath, node.Line, at, err)
			}
			if bytes.Contains(content, []byte("PRIVATE KEY-----")) {
				return fmt.Errorf("%s holds a private key, which a ConfigMap would show to anyone who may read it; take it out of the file", path)
			}
			keys[path] = b.freeKey(filepath.Base(path))
			b.files[keys[path]] = content
		}
		node.SetString(keys[path])
	}
	return nil
}

func (b *Bundle) freeKey(name string) string {
	name = notInKey.ReplaceAllString(name, "_")
	name = cmp.Or(strings.TrimLeft(name[max(len(name)-200, 0):], "."), "file")
	for key, n := name, 2; ; key, n = fmt.Sprintf("%d-%s", n, name), n+1 {
		if _, taken := b.files[key]; !taken && key != scenarioKey {
			return key
		}
	}
}

func (b *Bundle) checkSize() error {
	total, largest := 0, scenarioKey
	for _, key := range slices.Sorted(maps.Keys(b.files)) {
		if total += len(b.files[key]); len(b.files[key]) > len(b.files[largest]) {
			largest = key
		}
	}
	if total > maxConfigMapBytes {
		return fmt.Errorf("the scenario and its files take %d bytes, and a ConfigMap holds 1 MiB (%d); shrink %s, which takes %d, "+
			"or make its values with templates such as {{uuid}}", total, maxConfigMapBytes, largest, len(b.files[largest]))
	}
	return nil
}
