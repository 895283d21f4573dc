package distribute

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	mountPath = "/scenario"
	// maxNameLength leaves room for "-INDEX" in a pod's host name of 63 characters.
	maxNameLength = 58
)

// Job says how a bundle is to be run.
type Job struct {
	// Name is that of both the Job and its ConfigMap. Namespace may be empty.
	Name, Namespace string
	// Secret holds the scenario's variables, each under its own name.
	Secret string
	// Image has chokepoint as its entrypoint.
	Image   string
	Workers int
	Pod     Pod
	StartAt time.Time
	// Flags are further arguments for each pod's `run`.
	Flags []string
}

var (
	dnsLabel     = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	dnsSubdomain = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$`)
	imageName    = regexp.MustCompile(`^[\w[][\w.:/@+\]-]*$`)
)

// Check refuses what the API server would.
func (j Job) Check() error {
	const rule = "use lower-case letters, digits and inner hyphens"
	switch {
	case j.Image == "":
		return errors.New("--image is missing: give an image whose entrypoint is chokepoint")
	case !imageName.MatchString(j.Image):
		return fmt.Errorf("--image %q is not the name of an image, such as registry.example.com/chokepoint:1.0", j.Image)
	case !dnsLabel.MatchString(j.Name) || len(j.Name) > maxNameLength:
		return fmt.Errorf("--name %q cannot name a Job: %s, %d at most", j.Name, rule, maxNameLength)
	case j.Namespace != "" && !dnsLabel.MatchString(j.Namespace):
		return fmt.Errorf("--namespace %q cannot name a namespace: %s", j.Namespace, rule)
	case !dnsSubdomain.MatchString(j.Secret):
		return fmt.Errorf("--secret %q cannot name a Secret: %s", j.Secret, rule)
	}
	return j.Pod.check()
}

// Write prints the ConfigMap and the Job, as two YAML documents.
func Write(w io.Writer, b *Bundle, j Job) error { return encode(w, j.configMap(b), j.job(b)) }

func (j Job) labels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": "chokepoint", "app.kubernetes.io/instance": j.Name}
}

func (j Job) header(apiVersion, kind string) header {
	return header{apiVersion, kind, metadata{j.Name, j.Namespace, j.labels()}}
}

func (j Job) configMap(b *Bundle) configMap {
	c := configMap{header: j.header("v1", "ConfigMap"), Data: map[string]text{}, BinaryData: map[string]string{}}
	for key, content := range b.files {
		if utf8.Valid(content) {
			c.Data[key] = text(content)
		} else {
			c.BinaryData[key] = base64.StdEncoding.EncodeToString(content)
		}
	}
	return c
}

// text is a file's content, which must come back byte for byte.
type text string

// MarshalYAML uses a block only for plain lines: parsers disagree on the rest.
func (t text) MarshalYAML() (any, error) {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: string(t), Style: yaml.DoubleQuotedStyle}
	odd := strings.ContainsFunc(node.Value, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
	if !odd && t != "" && t[0] > ' ' {
		node.Style = yaml.LiteralStyle
	}
	return node, nil
}

func (j Job) job(b *Bundle) job {
	return job{j.header("batch/v1", "Job"), jobSpec{
		CompletionMode: "Indexed", Completions: j.Workers, Parallelism: j.Workers,
		// A shard that started again would have missed its part of the timetable.
		BackoffLimit: 0,
		Template: podTemplate{metadata{Labels: j.labels()}, podSpec{
			RestartPolicy: "Never",
			Security:      j.Pod.security(),
			Spread:        []spread{{MaxSkew: 1, TopologyKey: "kubernetes.io/hostname", WhenUnsatisfiable: "ScheduleAnyway", Selector: selector{j.labels()}}},
			Containers:    []container{j.container(b)},
			Volumes:       []volume{{Name: "scenario", ConfigMap: named{j.Name}}},
		}},
	}}
}

func (j Job) container(b *Bundle) container {
	c := container{
		Name: "chokepoint", Image: j.Image,
		// The Job's controller sets the variable, and the kubelet fills it in.
		Args: append([]string{
			"run", mountPath + "/" + scenarioKey,
			"--shard", fmt.Sprintf("$(JOB_COMPLETION_INDEX)/%d", j.Workers),
			"--start-at", j.StartAt.UTC().Format(time.RFC3339Nano),
			"--record-to-log",
		}, j.Flags...),
		// No limit on CPU: being throttled would show as the service's latency.
		Resources: j.Pod.resources(),
		Security:  containerSecurity{ReadOnlyRootFilesystem: true, Capabilities: capabilities{[]string{"ALL"}}},
		Mounts:    []mount{{Name: "scenario", MountPath: mountPath, ReadOnly: true}},
	}
	for _, v := range b.Variables {
		c.Env = append(c.Env, envVar{v.Name, envSource{secretKey{j.Secret, v.Name, v.Optional}}})
	}
	return c
}
