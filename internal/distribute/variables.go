package distribute

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Variable is a ${NAME} of the scenario, which the pods read from a Secret.
type Variable struct {
	Name string
	// Optional is set when every use of it has a default.
	Optional bool

	standIn string
}

// reference matches ${NAME} and ${NAME:-default}, and the $${ that is neither.
var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

func variablesOf(root *yaml.Node) []Variable {
	var list []Variable
	for at, node := range scalars(root) {
		for _, match := range reference.FindAllStringSubmatch(node.Value, -1) {
			name, optional := match[1], match[2] != ""
			if i := indexOf(list, name); i >= 0 {
				list[i].Optional = list[i].Optional && optional
			} else if name != "" {
				list = append(list, Variable{name, optional, standIn(at, strings.TrimSpace(node.Value), match[0])})
			}
		}
	}
	slices.SortFunc(list, func(a, b Variable) int { return strings.Compare(a.Name, b.Name) })
	return list
}

func indexOf(list []Variable, name string) int {
	return slices.IndexFunc(list, func(v Variable) bool { return v.Name == name })
}

// standIn returns a value that fits where the reference stands in text.
func standIn(at, text, ref string) string {
	switch key := lastKey(at); {
	case !strings.HasPrefix(text, ref):
	case slices.Contains([]string{"target", "token_url", "url"}, key), strings.HasPrefix(at, "cpu."):
		return "http://stand-in.invalid"
	case at == "cpu":
		return "service=http://stand-in.invalid"
	case at == "other_databases.env":
		return "STAND_IN"
	case key == "path":
		return "/"
	case key == "method":
		return "GET"
	case key == "status":
		return "200"
	case key == "body_base64":
		return ""
	case text == ref && slices.Contains([]string{"duration", "warmup", "timeout", "think", "delay"}, key):
		return "1s"
	}
	return "1"
}

// standIns lets a scenario be checked by someone who does not hold its secrets.
type standIns struct {
	lookupEnv func(string) (string, bool)
	all       []Variable
	used      []string
}

func (s *standIns) lookup(name string) (string, bool) {
	value, set := s.lookupEnv(name)
	i := indexOf(s.all, name)
	if set || i < 0 || s.all[i].Optional {
		return value, set
	}
	s.used = append(s.used, name)
	return s.all[i].standIn, true
}

// explain owns up when a stand-in may be what the scenario was refused for.
func (s *standIns) explain(err error) error {
	if len(s.used) == 0 {
		return err
	}
	return fmt.Errorf("%w (if %s is the cause, export it for this check: its value stays out of the manifest)", err, s.used[len(s.used)-1])
}
