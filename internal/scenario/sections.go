package scenario

import (
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/threshold"
)

// Counts past these are typing mistakes.
const (
	maxUsers    = 1_000_000
	maxRate     = 10_000_000
	maxReplicas = 256
	maxRepeats  = 1000
)

func (d *decoder) scenario(root value) *Scenario {
	top := root.section(sectionKeys["scenario"])
	s := &Scenario{
		Dir:       d.dir,
		Database:  top.get("database").word(),
		Auth:      readAuth(top.get("auth")),
		Load:      readLoad(top.get("load")),
		Seed:      readSeed(top.get("seed")),
		Goal:      readGoal(top.get("goal")),
		Insecure:  top.get("insecure").boolean(),
		CACert:    readCACert(top.get("cacert")),
		HTTP2:     top.get("http2").boolean(),
		Service:   readService(top.get("service")),
		Tap:       readTap(top.get("tap")),
		Gauges:    readGauges(top.get("gauges")),
		DBCores:   top.get("db_cores").positiveNumber(),
		Reset:     top.get("reset").literal(),
		Restart:   top.get("restart").literal(),
		Repeats:   top.get("repeats").integer(1, maxRepeats),
		places:    d.places,
		Variables: d.variables,
	}
	s.OtherDatabases, s.Poolers, s.CPU = readOtherDatabases(top.get("other_databases")), readPoolers(top.get("poolers")), readCPU(top.get("cpu"))
	if probes := top.get("probes"); probes.word() != "" {
		s.NoProbes = !probes.boolean()
	}
	readTraffic(top, s)
	for _, v := range top.get("thresholds").list() {
		text := v.remember(v.word())
		_, err := threshold.Parse(text)
		v.check(err)
		s.Thresholds = append(s.Thresholds, text)
	}
	used := s.usedNames()
	s.Data = readDataSection(top.get("data"), nil, used)
	s.Variants = readVariants(top.get("variants"), s.Data, used)
	return s
}

func readSeed(v value) uint64 {
	if !v.set() {
		return 0
	}
	seed, err := strconv.ParseUint(v.word(), 10, 64)
	if err != nil {
		v.expected("a whole number from 0")
	}
	return seed
}

func readCACert(v value) []byte {
	if !v.set() {
		return nil
	}
	pem, err := ReadCACert(v.filePath())
	v.check(err)
	return pem
}

func readLoad(v value) Load {
	s := v.section(sectionKeys["load"])
	s.atMostOne("users", "rate")
	load := Load{
		Duration:    s.get("duration").positiveDuration(),
		Timeout:     s.get("timeout").positiveDuration(),
		Requests:    int64(s.get("requests").integer(1, math.MaxInt32)),
		Connections: s.get("connections").integer(1, maxUsers),
		MaxUsers:    s.get("max_users").integer(1, maxUsers),
		Sessions:    s.get("sessions").integer(1, maxUsers),
	}
	for _, users := range s.get("users").numbers() {
		load.Users = append(load.Users, users.integer(1, maxUsers))
	}
	for _, rate := range s.get("rate").numbers() {
		load.Rate = append(load.Rate, rate.positiveNumber())
	}
	if warmup := s.get("warmup"); warmup.set() {
		load.Warmup = new(warmup.duration())
	}
	var err error
	load.Arrivals, err = ParseArrivals(s.get("arrivals").word())
	s.get("arrivals").check(err)
	v.check(load.validate())
	return load
}

// numbers is list that also takes "1,4,16", as the flags do.
func (v value) numbers() []value {
	if !v.is(yaml.ScalarNode) || !strings.Contains(v.text(), ",") {
		return v.list()
	}
	var items []value
	for part := range strings.SplitSeq(v.text(), ",") {
		if part = strings.TrimSpace(part); part == "" || len(part) > 1 && part[0] == '0' && part[1] != '.' {
			v.expected("a list such as [1, 4, 16], without thousands separators")
		}
		items = append(items, value{v.d, &yaml.Node{Kind: yaml.ScalarNode, Value: part, Line: v.node.Line}, v.path})
	}
	return items
}

func readAuth(v value) Auth {
	s := v.section(sectionKeys["auth"])
	s.atMostOne(sectionKeys["auth"]...)
	var auth Auth
	if bearer := s.get("bearer"); bearer.set() {
		auth.Bearer = strings.TrimPrefix(bearer.word(), "Bearer ")
		if auth.Bearer == "" || hasControl(auth.Bearer) {
			bearer.failf("the token is empty or holds a line break")
		}
	}
	if basic := s.get("basic"); basic.is(yaml.ScalarNode) {
		username, password, _ := strings.Cut(basic.text(), ":")
		auth.Basic = &Basic{username, password}
	} else if basic.set() {
		keys := basic.section(sectionKeys["basic"])
		auth.Basic = &Basic{keys.need("username").text(), keys.get("password").text()}
	}
	if oauth2 := s.get("oauth2"); oauth2.set() {
		auth.OAuth2 = readOAuth2(oauth2.section(sectionKeys["oauth2"]))
	}
	return auth
}

func readOAuth2(s section) *OAuth2 {
	o := &OAuth2{
		TokenURL:     s.need("token_url").word(),
		ClientID:     s.need("client_id").text(),
		ClientSecret: s.get("client_secret").text(),
		Audience:     s.get("audience").text(),
	}
	_, err := splitURL(o.TokenURL)
	s.get("token_url").check(err)
	grant := s.get("grant").choice("client_credentials", "password")
	if grant == "password" || !s.get("grant").set() && (s.get("username").set() || s.get("password").set()) {
		o.Username, o.Password = s.need("username").text(), s.need("password").text()
	}
	for _, scope := range append(s.get("scopes").list(), s.get("scope").list()...) {
		o.Scopes = append(o.Scopes, strings.Fields(scope.text())...)
	}
	return o
}

func readService(v value) *Service {
	if !v.set() {
		return nil
	}
	if v.is(yaml.ScalarNode) {
		return &Service{Command: v.literal(), Replicas: 1}
	}
	s := v.section(sectionKeys["service"])
	// The command may come from --service, so Validate asks for it.
	service := &Service{
		Command:  s.get("command").literal(),
		Database: s.get("database").word(),
		Replicas: max(1, s.get("replicas").integer(1, maxReplicas)),
		Env:      map[string]string{},
	}
	for _, e := range s.get("env").entries() {
		service.Env[variableName(e)] = e.value.text()
	}
	if ready := s.get("ready"); ready.set() {
		service.Ready = readPath(ready, ready.word())
	}
	return service
}

func variableName(e entry) string {
	if name, _, joined := strings.Cut(e.name, "="); joined || name == "" {
		e.key.failf("write a variable as `%s: value`", name)
	}
	return e.name
}

func readTap(v value) *Tap {
	if v.node == nil {
		return nil
	}
	if v.is(yaml.ScalarNode) && v.node.ShortTag() == "!!bool" {
		if !v.boolean() {
			return nil
		}
		return &Tap{}
	}
	tap, listen := &Tap{}, v
	if !v.is(yaml.ScalarNode) {
		s := v.section(sectionKeys["tap"])
		tap.Delay, listen = s.get("delay").duration(), s.get("listen")
		for key, path := range map[string]*string{"tls_cert": &tap.TLSCert, "tls_key": &tap.TLSKey} {
			if file := s.get(key); file.word() != "" {
				*path = file.filePath()
			}
		}
		if upstream := s.get("upstream"); upstream.word() != "" {
			var err error
			tap.Upstream, err = UpstreamDSN(upstream.word())
			upstream.check(err)
		}
	}
	if listen.set() {
		var err error
		tap.Listen, err = ListenAddress(listen.word())
		listen.check(err)
	}
	return tap
}

func readGauges(v value) []Gauge {
	var gauges []Gauge
	for _, item := range v.list() {
		s := item.section(sectionKeys["gauge"])
		s.atMostOne("path", "sql")
		gauges = append(gauges, Gauge{
			Name: s.need("name").word(), URL: s.get("url").word(), Path: s.get("path").word(), SQL: s.get("sql").word(),
		})
		item.check(validateGauges(gauges))
	}
	return gauges
}

// readDataSection reads `data`. A variant's may give just an order, for the
// baseline's file.
func readDataSection(v value, baseline *Data, used map[string]bool) *Data {
	if !v.set() {
		return nil
	}
	file, encoding, order := v, "", OrderRandom
	var vary []string
	if baseline != nil {
		order, vary = baseline.Order, baseline.Vary
	}
	if !v.is(yaml.ScalarNode) {
		s := v.section(sectionKeys["data"])
		if s.get("order").set() {
			order = Order(s.get("order").choice(string(OrderRandom), string(OrderSequential), string(OrderUnique)))
		}
		if s.get("vary").set() {
			vary = nil
			for _, column := range s.get("vary").list() {
				vary = append(vary, columnName(column.word()))
			}
		}
		if baseline != nil && !s.get("file").set() && !s.get("encoding").set() {
			reordered := *baseline
			reordered.Order, reordered.Vary = order, vary
			return &reordered
		}
		file, encoding = s.need("file"), s.get("encoding").word()
	}
	path := file.filePath()
	if !file.set() {
		return nil
	}
	data, err := readData(path, encoding, order, used)
	if file.check(err); err == nil {
		data.Vary = vary
	}
	return data
}
