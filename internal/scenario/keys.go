package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// sectionKeys lists the keys of each section. A test holds the JSON Schema to it.
var sectionKeys = map[string][]string{
	"scenario": {
		"target", "database", "requests", "load", "flow", "headers", "data", "auth", "thresholds", "service", "tap",
		"gauges", "reset", "restart", "repeats", "variants", "seed", "insecure", "cacert", "http2", "db_cores", "probes",
		"other_databases", "poolers", "cpu", "setup", "setup_again_on", "flows", "goal", "$schema",
	},
	"request": {
		"name", "method", "path", "headers", "body", "body_file", "body_base64", "weight", "expect", "capture", "think",
	},
	"expect":    {"status", "body"},
	"capture":   {"json", "header", "cookie", "html", "attribute", "pattern"},
	"flow":      {"name", "weight", "requests"},
	"data":      {"file", "order", "encoding", "vary"},
	"auth":      {"oauth2", "bearer", "basic"},
	"basic":     {"username", "password"},
	"oauth2":    {"token_url", "client_id", "client_secret", "username", "password", "scopes", "scope", "audience", "grant"},
	"load":      {"users", "rate", "duration", "warmup", "timeout", "requests", "connections", "max_users", "sessions", "arrivals"},
	"service":   {"command", "database", "replicas", "env", "ready"},
	"tap":       {"listen", "delay", "upstream", "tls_cert", "tls_key"},
	"gauge":     {"name", "url", "path", "sql"},
	"pgbouncer": {"mode", "pool_size"},
	"rehearsal": {"kind", "statement", "other_database", "role", "database"},
	"variant": {
		"name", "replicas", "env", "load", "data", "tap", "postgres", "role_settings", "database_settings", "storage", "indexes",
		"other_database", "rehearse", "pgbouncer", "apply", "undo",
	},

	"other_database": {"database", "tap", "env"},
}

// synonyms are other tools' words for a key, which spelling would not find.
var synonyms = map[string][]string{
	"url": {"target", "path", "token_url", "database"}, "base_url": {"target"}, "host": {"target"}, "db": {"database"},
	"dsn": {"database"}, "vus": {"users"}, "concurrency": {"users"}, "rps": {"rate"}, "qps": {"rate"},
	"steps": {"flow", "requests"}, "json": {"body"}, "payload": {"body"}, "sleep": {"think"}, "think_time": {"think"},
	"extract": {"capture"}, "cmd": {"command"}, "environment": {"env"}, "user": {"username"}, "token": {"bearer"},
	"login": {"setup"}, "before": {"setup"}, "scenarios": {"flows"}, "regex": {"pattern"}, "regexp": {"pattern"},
	"css": {"html"}, "selector": {"html"}, "attr": {"attribute"},
	"charset": {"encoding"}, "grant_type": {"grant"}, "query": {"sql", "path"},
	"also_db": {"other_databases"}, "standby": {"other_databases"}, "standbys": {"other_databases"}, "databases": {"other_databases"},
}

func unknownKey(key string, valid []string) error {
	// A forgotten space turns `password:secret` into a key.
	if end := strings.IndexAny(key, ":= "); end >= 0 {
		return fmt.Errorf("unknown key starting with %q: write `key: value`, with a space after the colon", key[:end])
	}
	advice := ""
	if near := nearest(key, valid); near != "" {
		advice = fmt.Sprintf(" did you mean %q?", near)
	} else if home := homeOf(key); home != "" {
		advice = " it belongs " + home + "."
	}
	valid = slices.DeleteFunc(slices.Clone(valid), func(k string) bool { return k == "$schema" })
	return fmt.Errorf("unknown key %q:%s Valid keys here: %s", key, advice, strings.Join(valid, ", "))
}

// homeOf says where a key with the wrong indentation would be right.
func homeOf(key string) string {
	if slices.Contains(sectionKeys["scenario"], key) {
		return "at the top level"
	}
	for _, name := range append([]string{"request"}, slices.Sorted(maps.Keys(sectionKeys))...) {
		if slices.Contains(sectionKeys[name], key) {
			return "in the " + name + " section"
		}
	}
	return ""
}

// nearest returns the candidate that word most likely means, or "".
func nearest(word string, candidates []string) string {
	word = strings.ToLower(word[:min(len(word), 100)])
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	for _, synonym := range synonyms[word] {
		if bestDistance > 1 && slices.Contains(candidates, synonym) {
			return synonym
		}
	}
	return best
}
