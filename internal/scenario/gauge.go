package scenario

import (
	"errors"
	"fmt"
	"strings"
)

// ParseGauge reads an argument of --gauge: "NAME=URL#PATH" or "NAME=sql:QUERY".
func ParseGauge(text string) (Gauge, error) {
	name, source, found := strings.Cut(text, "=")
	if name = strings.TrimSpace(name); !found || name == "" || strings.ContainsAny(name, ":/") {
		return Gauge{}, errors.New(`expected a gauge as NAME=URL#PATH or "NAME=sql:SELECT …"`)
	}
	gauge := Gauge{Name: name}
	if query, ok := strings.CutPrefix(strings.TrimSpace(source), "sql:"); ok {
		gauge.SQL = strings.TrimSpace(query)
	} else {
		gauge.URL, gauge.Path, _ = strings.Cut(strings.TrimSpace(source), "#")
	}
	return gauge, validateGauges([]Gauge{gauge})
}

func validateGauges(gauges []Gauge) error {
	names := map[string]bool{}
	for _, g := range gauges {
		switch {
		case names[g.Name]:
			return fmt.Errorf("two gauges are named %q", g.Name)
		case g.SQL == "" && g.URL == "":
			return fmt.Errorf("gauge %q needs a url to poll, or an sql query", g.Name)
		case g.SQL == "":
			if _, err := splitURL(g.URL); err != nil {
				return fmt.Errorf("gauge %q: %w", g.Name, err)
			}
		}
		names[g.Name] = true
	}
	return nil
}
