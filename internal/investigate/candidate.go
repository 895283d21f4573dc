package investigate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/experiment"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// maxTriedReplicas is the most that are started on one host unasked.
const maxTriedReplicas = 16

// candidate is a fix that is ready to be tried.
type candidate struct {
	asked       record.Change
	advice, how string
	variant     scenario.Variant
	change      *experiment.Change
}

// restarts reports whether only a new service has the change.
func (c *candidate) restarts() bool {
	v := c.variant
	return v.Replicas > 0 || v.PgBouncer != nil || len(v.RoleSettings)+len(v.DatabaseSettings) > 0
}

// order alternates as often as the change is cheap to make and leaves no trace.
func (c *candidate) order() order {
	switch {
	case len(c.variant.Indexes)+len(c.variant.Storage) > 0:
		return beforeAndAfter
	case c.restarts():
		return restarting
	}
	return alternating
}

// prepare returns the first way to make a change that passes its checks, or else why there is none.
func (t *trier) prepare(ctx context.Context, asked record.Change) (*candidate, string) {
	if obstacle := t.obstacle(asked); obstacle != "" {
		return nil, obstacle
	}
	var reasons []string
	for _, v := range t.variantsFor(asked) {
		change, err := t.bench.Check(ctx, v)
		if err == nil {
			return &candidate{asked: asked, how: how(v), variant: v, change: change}, ""
		}
		if reason, _, _ := strings.Cut(err.Error(), "\n"); !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return nil, "It can't be made: " + strings.Join(reasons, "; and ") + "."
}

// obstacle says what the user must permit or set up first, if anything.
func (t *trier) obstacle(asked record.Change) string {
	sc := t.Scenario
	tapped, _, standing := t.session.Tapped(asked.Node)
	rehearses := asked.Rehearsal != ""
	const needsTap = "a tap before its server: start the service with --service, or point it at --tap"
	switch {
	case rehearses && !t.Try.DisposableData && !tapped && sc.Service == nil:
		return "With --disposable-data the tap would act it out, which can lose writes. That also takes " + needsTap + "."
	case rehearses && !t.Try.DisposableData:
		return "With --disposable-data the tap would act it out, which can lose writes."
	case !rehearses && (asked.Replicas > 0 || asked.Pooler) && sc.Service == nil:
		return "It changes how the service is started; with --service and --allow-changes it would be tried."
	case !rehearses && !t.Try.AllowChanges:
		return "With --allow-changes it would be made, measured and undone."
	case t.Try.Withheld != "":
		return t.Try.Withheld
	case rehearses && !tapped && asked.Node != record.NodeDatabase:
		return "Acting it out takes a tap before " + asked.Node + ": give its entry in `other_databases` an `env` or a `tap`."
	case rehearses && !tapped:
		return "Acting it out takes " + needsTap + "."
	case asked.Replicas > 0 && t.replicasAfter(asked) > maxTriedReplicas:
		return fmt.Sprintf("It takes %d replicas, and at most %d are started.", t.replicasAfter(asked), maxTriedReplicas)
	case asked.Replicas > 0 && asked.Replicas <= 1:
		return "It takes no more replicas than there are."
	case asked.Pooler && t.session.OtherDatabase(asked.Node) > 0:
		return "A pooler is tried only before the scenario's own database."
	case asked.Pooler && (standing || sc.Tap != nil && sc.Tap.Upstream != "" || sc.Service.Env["DATABASE_URL"] != ""):
		return "The service's way to its database is fixed by the tap's upstream or by its own DATABASE_URL, so no pooler can be put in it."
	case slices.ContainsFunc(t.kept, func(c *candidate) bool {
		return asked.Replicas == 0 && reflect.DeepEqual(c.asked, asked) || rehearses && c.asked.Statement == asked.Statement && c.asked.Node == asked.Node
	}):
		return "An earlier step has changed that already."
	}
	return ""
}

func (t *trier) replicasAfter(asked record.Change) int {
	return int(math.Ceil(float64(max(t.scenarioWith(nil).Service.Replicas, 1)) * asked.Replicas))
}

// variantsFor lists the ways to make a change, the one that was asked for first.
func (t *trier) variantsFor(asked record.Change) []scenario.Variant {
	other := t.session.OtherDatabase(asked.Node)
	switch {
	case asked.Rehearsal != "":
		r := scenario.Rehearsal{Kind: asked.Rehearsal, Statement: asked.Statement, OtherDatabase: other}
		if t.Scenario.Service == nil { // whose DSN is not known
			t.mu.Lock()
			r.Role, r.Database = t.logins.of(asked.Node, asked.Statement)
			t.mu.Unlock()
			if _, pooled, _ := t.session.Tapped(asked.Node); pooled {
				r.Database = "" // the pooler may know it by another name
			}
		}
		return []scenario.Variant{{Name: asked.Rehearsal, Rehearsals: []scenario.Rehearsal{r}}}
	case asked.Replicas > 0:
		return []scenario.Variant{{Name: "more replicas", Replicas: t.replicasAfter(asked)}}
	case asked.Pooler:
		return []scenario.Variant{{Name: "pooler", PgBouncer: &scenario.PgBouncer{Mode: "transaction"}}}
	}
	v := scenario.Variant{Name: "storage option", OtherDatabase: other, Indexes: asked.Indexes, Storage: asked.Storage}
	if len(asked.Indexes) > 0 {
		v.Name = "index"
	}
	if len(asked.Settings) == 0 {
		return []scenario.Variant{v}
	}
	v.Name = "setting"
	server, own := v, v
	server.Postgres = asked.Settings
	if asked.Role == "" && asked.Database != "" {
		own.DatabaseSettings = map[string]map[string]string{asked.Database: asked.Settings}
	} else {
		own.RoleSettings = map[string]map[string]string{cmp.Or(asked.Role, t.serviceRole(asked.Node)): asked.Settings}
	}
	if asked.Role != "" || asked.Database != "" {
		return []scenario.Variant{own, server}
	}
	return []scenario.Variant{server, own}
}

func (t *trier) serviceRole(node string) string {
	_, login := t.Scenario.Login(t.session.OtherDatabase(node))
	if config, err := dsn.Config(login); err == nil {
		return config.User
	}
	return ""
}

var howRehearsed = map[result.RehearsalKind]string{
	result.LockLast: "the tap holds the statement back until just before COMMIT",
	result.Drop:     "the tap answers the statement, which never reaches the server",
	result.Cheap:    "the tap answers the statement after an empty round trip, as if it cost nothing",
}

func how(v scenario.Variant) string {
	if len(v.Rehearsals) > 0 {
		return howRehearsed[result.RehearsalKind(v.Rehearsals[0].Kind)]
	}
	if len(v.Postgres) > 0 {
		return "a real change, for the whole server: " + experiment.Describe(v)
	}
	return "a real change: " + experiment.Describe(v)
}

// variantWith joins the kept steps, and c unless it is nil. It is not whole if
// they change two servers, which one variant can't say.
func (t *trier) variantWith(c *candidate) (v scenario.Variant, whole bool) {
	whole = true
	for _, step := range append(slices.Clip(t.kept), c) {
		if step != nil {
			var ok bool
			v, ok = v.Then(step.variant)
			whole = whole && ok
		}
	}
	return v, whole
}

// scenarioWith returns the scenario whose service has those changes.
func (t *trier) scenarioWith(c *candidate) *scenario.Scenario {
	v, _ := t.variantWith(c)
	sc := t.Scenario.With(scenario.Variant{Replicas: v.Replicas})
	sc.Gauges, sc.Warnings = nil, nil
	for _, step := range append(slices.Clip(t.kept), c) {
		if step != nil && step.change.ServiceDatabase() != "" {
			sc.Service.Database = step.change.ServiceDatabase()
		}
	}
	return sc
}

// recordable words an error for the recording. A server's message may quote a row's value.
func recordable(err error) string {
	var refusal interface{ SQLState() string }
	if errors.As(err, &refusal) {
		return "the server answered with SQLSTATE " + refusal.SQLState()
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return strings.TrimRight(line, ".:")
}
