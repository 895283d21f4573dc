package scenario

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// OtherDatabase is a standby or another server to watch.
type OtherDatabase struct {
	DSN string
	// Tap, if set, stands before it.
	Tap *Tap
	// Env names the variable in which a service that the run starts gets its DSN.
	Env string
}

// CPUSource is a Prometheus endpoint that gives a node's CPU time. Node is as
// the user wrote it: the names are known only once the servers have answered.
type CPUSource struct{ Node, URL string }

// ServiceDatabaseOn returns the DSN by which the service reaches another
// server: the one in its own environment, if that has the variable.
func (s *Scenario) ServiceDatabaseOn(other OtherDatabase) string {
	if s.Service != nil && s.Service.Env[other.Env] != "" {
		return s.Service.Env[other.Env]
	}
	return other.DSN
}

// Taps returns the main tap and the other databases', where there are any.
func (s *Scenario) Taps() (taps []*Tap) {
	if s.Tap != nil {
		taps = append(taps, s.Tap)
	}
	for _, other := range s.OtherDatabases {
		if other.Tap != nil {
			taps = append(taps, other.Tap)
		}
	}
	return taps
}

// WithoutWatching returns a copy that makes the load and observes nothing else.
func (s *Scenario) WithoutWatching() *Scenario {
	out := *s
	out.Database, out.Tap, out.Gauges, out.Warnings = "", nil, nil, nil
	out.OtherDatabases, out.Poolers, out.CPU = nil, nil, nil
	return &out
}

func readOtherDatabases(v value) (others []OtherDatabase) {
	for _, item := range v.list() {
		var other OtherDatabase
		if item.is(yaml.MappingNode) {
			s := item.section(sectionKeys["other_database"])
			other = OtherDatabase{DSN: s.need("database").word(), Tap: readTap(s.get("tap")), Env: s.get("env").word()}
			s.get("env").check(checkVariable(other.Env))
		} else {
			other.DSN = item.word()
		}
		if other.DSN != "" { // as ${REPLICA_URL:-} is where there is none
			others = append(others, other)
		}
	}
	return others
}

func readPoolers(v value) (poolers []string) {
	for _, item := range v.list() {
		if dsn := item.word(); dsn != "" {
			poolers = append(poolers, dsn)
		}
	}
	return poolers
}

// readCPU takes a mapping of nodes to URLs, a list of such, or the flag's NODE=URL.
func readCPU(v value) (sources []CPUSource) {
	for _, item := range v.list() {
		if item.is(yaml.ScalarNode) {
			source, err := ParseCPU(item.word())
			item.check(err)
			sources = append(sources, source)
			continue
		}
		for _, e := range item.entries() {
			if !nodeName.MatchString(e.name) {
				e.key.failf("expected a node and its endpoint, as in `database: http://db:9100/metrics`")
			}
			if !e.value.set() {
				e.key.failf("%s has no URL", e.name)
			}
			for _, endpoint := range e.value.list() {
				if source := (CPUSource{e.name, endpoint.word()}); source.URL != "" {
					_, err := splitURL(source.URL)
					endpoint.check(err)
					sources = append(sources, source)
				}
			}
		}
	}
	return sources
}

var (
	nodeName     = regexp.MustCompile(`^[\w.:\[\]-]+$`)
	variableWord = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// ParseCPU reads an argument of --cpu: "NODE=URL".
func ParseCPU(text string) (CPUSource, error) {
	node, endpoint, found := strings.Cut(text, "=")
	source := CPUSource{strings.TrimSpace(node), strings.TrimSpace(endpoint)}
	if !found || !nodeName.MatchString(source.Node) {
		return CPUSource{}, errors.New("expected NODE=URL, as in database=http://db:9100/metrics")
	}
	_, err := splitURL(source.URL)
	return source, err
}

// UpstreamDSN completes a tap's upstream, which is a DSN or a host and port.
func UpstreamDSN(text string) (string, error) {
	if text = strings.TrimSpace(text); strings.Contains(text, "://") || strings.Contains(text, "=") {
		return text, nil
	}
	address, err := ListenAddress(text)
	if _, port, _ := net.SplitHostPort(address); err != nil || strings.Trim(port, "0") == "" {
		return "", errors.New("expected a DSN, or a host and port such as pgbouncer:6432")
	}
	return "postgres://" + address, nil
}

// checkVariable does not quote the name: a DSN may have been put in its place.
func checkVariable(name string) error {
	if name != "" && !variableWord.MatchString(name) {
		return errors.New("expected the name of an environment variable, such as REPLICA_URL, without a $")
	}
	return nil
}

// ValidateNodes is the part of Validate that holds for someone else's load too.
func (s *Scenario) ValidateNodes() error {
	const give = "give --db too, or `database` in the scenario"
	switch {
	case s.Database == "" && len(s.OtherDatabases) > 0:
		return errors.New("--also-db (`other_databases`) watches a server beside the main one, and there is none: " + give)
	case s.Database == "" && len(s.Poolers) > 0:
		return errors.New("--pooler (`poolers`) needs the database behind it: " + give)
	case s.Tap != nil && s.Tap.Upstream != "" && slices.ContainsFunc(s.Variants, func(v Variant) bool { return v.PgBouncer != nil }):
		return errors.New("the tap's upstream would bypass a variant's `pgbouncer`: give that address as service.database instead")
	}
	listening := map[string]bool{}
	if s.Tap != nil {
		listening[s.Tap.Listen] = true
	}
	variables := map[string]bool{"DATABASE_URL": true, "PORT": true}
	for i, other := range s.OtherDatabases {
		if err := s.validateOther(other, listening, variables); err != nil {
			return fmt.Errorf("%s: %w", OtherDatabaseLabel(i, len(s.OtherDatabases)), err)
		}
	}
	return nil
}

func (s *Scenario) validateOther(other OtherDatabase, listening, variables map[string]bool) error {
	if err := checkVariable(other.Env); err != nil {
		return fmt.Errorf("--also-env: %w", err)
	}
	switch {
	case other.Env != "" && s.Service == nil:
		return errors.New("--also-env (`env`) is for a service that the run starts: give --service, or leave it out")
	case variables[other.Env]:
		return fmt.Errorf("the service already gets something else in %s: choose another variable", other.Env)
	case other.Env != "":
		variables[other.Env] = true
	}
	if other.Tap == nil {
		return nil
	}
	switch anyPort := other.Tap.Listen == "" || strings.HasSuffix(other.Tap.Listen, ":0"); {
	case anyPort && s.Service != nil && other.Env == "":
		return errors.New("the service cannot know its tap's port: name a variable for the DSN with --also-env (`env`), or give the tap a port")
	case !anyPort && listening[other.Tap.Listen]:
		return fmt.Errorf("another tap listens on %s: give each its own port", other.Tap.Listen)
	}
	listening[other.Tap.Listen] = true
	return nil
}

// OtherDatabaseLabel is what a message calls one of count other databases,
// before it has a name.
func OtherDatabaseLabel(index, count int) string {
	return label("--also-db", "other_databases", index, count)
}

// PoolerLabel is the same for a pooler.
func PoolerLabel(index, count int) string { return label("--pooler", "poolers", index, count) }

func label(flag, key string, index, count int) string {
	if count > 1 {
		flag += " number " + strconv.Itoa(index+1)
	}
	return fmt.Sprintf("%s (`%s`)", flag, key)
}
