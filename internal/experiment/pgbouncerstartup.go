package experiment

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
)

// startUp is what a service sends as it connects, and PgBouncer refuses:
// search_path, statement_timeout, options. Merely ignoring them would measure
// another service, so the pooler sets them on each of its own connections.
//
// They are learned from PgBouncer's refusals, not from the DSN: a driver takes
// them from code and variables too, and does not send all that a DSN holds.
type startUp struct {
	refused  []string          // the parameters' names
	settings map[string]string // what they set
}

// maxRefusals bounds the false starts of a variant: each shows one parameter.
const maxRefusals = 12

var (
	refusedParameter = regexp.MustCompile(`unsupported startup parameter(?: in options)?: ([\w.]+)=(.*)`)
	optionWord       = regexp.MustCompile(`(?:\\.|[^\s\\])+`)
	optionEscape     = regexp.MustCompile(`\\(.)`)
)

// learn adds a refused parameter.
func (s *startUp) learn(name, value string) error {
	if len(s.refused) == maxRefusals {
		return fmt.Errorf("PgBouncer keeps refusing what the service sends as it connects, lastly %s", name)
	}
	s.refused = append(s.refused, name)
	settings := map[string]string{strings.ToLower(name): value}
	if name == "options" {
		var err error
		if settings, err = readOptions(value); err != nil {
			return err
		}
		maps.Copy(settings, s.settings) // to the server, a parameter of its own comes first
	}
	if s.settings == nil {
		s.settings = map[string]string{}
	}
	maps.Copy(s.settings, settings)
	return nil
}

// readOptions reads "-c name=value --name=value" as the server does.
func readOptions(options string) (map[string]string, error) {
	settings := map[string]string{}
	words := optionWord.FindAllString(options, -1)
	for i := 0; i < len(words); i++ {
		word := words[i]
		if word == "-c" && i+1 < len(words) {
			i++
			word += words[i]
		}
		name, value, ok := strings.Cut(optionEscape.ReplaceAllString(word, "$1"), "=")
		if !ok || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return nil, errors.New("the service connects with `options` other than -c name=value, which PgBouncer can't pass on")
		}
		settings[strings.ToLower(strings.ReplaceAll(name[2:], "-", "_"))] = value
	}
	return settings, nil
}

// statement sets the settings for a session.
func (s *startUp) statement() string {
	var calls []string
	for _, name := range sortedKeys(s.settings) {
		calls = append(calls, fmt.Sprintf("pg_catalog.set_config(%s, %s, false)", literal(name), literal(s.settings[name])))
	}
	return "SELECT " + strings.Join(calls, ", ")
}

// verify checks that the pooler's last used connection has the settings.
// PgBouncer only logs a failure to set them, and a RESET ALL loses them.
func (s *startUp) verify(ctx context.Context, through *database) error {
	conn, err := through.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, name := range sortedKeys(s.settings) {
		var found, wanted string
		if err := despiteTimeout(func() error {
			return conn.QueryRow(ctx, "SELECT coalesce(pg_catalog.current_setting($1, true), ''), pg_catalog.set_config($1, $2, true)",
				name, s.settings[name]).Scan(&found, &wanted)
		}); err != nil {
			return fmt.Errorf("the service connects with %s, which can't be set behind PgBouncer: %w", name, err)
		}
		if found != wanted {
			return fmt.Errorf("the service connects with %s, which did not last behind PgBouncer, as when a pool runs RESET ALL; "+
				"set it with ALTER ROLE … SET instead", name)
		}
	}
	return conn.Ping(ctx)
}

// refusalWatch reads PgBouncer's log for the first parameter that it refuses.
type refusalWatch struct {
	found func() // called once

	mu          sync.Mutex
	unread      []byte
	name, value string
}

func (w *refusalWatch) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unread = append(w.unread, text...)
	whole := bytes.LastIndexByte(w.unread, '\n') + 1
	if match := refusedParameter.FindSubmatch(w.unread[:whole]); match != nil && w.name == "" {
		w.name, w.value = string(match[1]), string(match[2])
		w.found()
	}
	w.unread = w.unread[whole:]
	return len(text), nil
}
