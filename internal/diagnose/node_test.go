package diagnose

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

func TestAWatchedStandbysCoresAreTheLimit(t *testing.T) {
	one, many := searches()
	host := endpoint(standby, record.ScopeHost, 2)
	r := withStandby().play(one.also(onStandby(active(1, "")), host.uses(1, 0)), many.also(onStandby(active(16, "")), host.uses(2, 0))).end(t)
	wantLimit(t, r, result.DBCPU)
	if v := r.Verdict; v.Node != standby || v.Confidence != result.High || *v.MoreReplicasHelp {
		t.Errorf("the verdict is on %s, with confidence %s, and replicas help: %v", v.Node, v.Confidence, *v.MoreReplicasHelp)
	}
	if n := nodeNamed(t, r, standby); !n.Limit || n.Follows != record.NodeDatabase || *n.Full < 0.95 || n.Kind != result.NodeStandby {
		t.Errorf("the standby is %+v", n)
	}
	if r.Statements[0].Node != standby {
		t.Errorf("the costliest statement is on %q", r.Statements[0].Node)
	}
	wantNoText(t, r.Warnings, "does not seem to use")
}

func TestAnUnwatchedStandbyKeepsTheServiceFromBeingBlamed(t *testing.T) {
	one, many := searches()
	replica := attached(record.Standby{PID: 7, Application: "walreceiver", Address: "10.0.0.2"})
	r := newScript(record.Header{}, monitored()).play(one.also(replica), many.also(replica)).end(t)
	wantLimit(t, r, result.Unknown)
	wantText(t, []string{r.Verdict.Summary}, "--also-db")
	if wantNoText(t, r.RuledOut, "database"); len(r.Fixes) > 0 || r.Verdict.Alternatives[0].Limit != result.DBCPU || nodeNamed(t, r, "standby").Watched {
		t.Errorf("ruled out %q, with the fixes %q and the alternatives %+v", r.RuledOut, advice(r), r.Verdict.Alternatives)
	}

	backup := attached(record.Standby{PID: 7, Archiver: true})
	wantLimit(t, newScript(record.Header{}, monitored()).play(one.also(backup), many.also(backup)).end(t), result.Service)
}

func TestALockInPlainSightIsStillNamedBesideAnUnwatchedStandby(t *testing.T) {
	replica := attached(record.Standby{PID: 7})
	r := newScript(record.Header{}, monitored()).play(halfHeld().also(replica), hotRow(16, 50).also(replica)).end(t)
	if wantLimit(t, r, result.RowLock); r.Verdict.Confidence != result.Medium {
		t.Errorf("the confidence is %s", r.Verdict.Confidence)
	}
}

func TestAPoolThatIsHeldWhileAnotherServerIsWaitedForIsASymptom(t *testing.T) {
	waiting := func(n int) []record.Backend {
		backends := active(n, "")
		for i := range backends {
			backends[i].State = record.StateIdleTx
		}
		return backends
	}
	one, many := searches()
	one.backends, many.backends = waiting(1), waiting(8)
	host := endpoint(standby, record.ScopeHost, 2)
	r := withStandby().play(one.also(onStandby(active(1, "")), host.uses(1, 0)), many.also(onStandby(active(8, "")), host.uses(2, 0))).end(t)
	wantLimit(t, r, result.DBCPU)
}

// holding returns a step whose requests hold one of n connections for 40 ms.
func holding(load, n int) scene {
	return scene{Step: users(load), perSecond: 25 * float64(n), latencyMS: 40 * float64(load) / float64(n), backends: active(n, sleeping)}
}

func TestAPoolerWhoseClientsWaitIsTheLimitAndGetsItsSize(t *testing.T) {
	r := withPooler().play(holding(1, 1).also(inPooler(20, 80, 1, 0)), holding(64, 20).also(inPooler(20, 80, 20, 44))).end(t)
	wantLimit(t, r, result.Pooler)
	wantText(t, advice(r)[:1], "default_pool_size from 20 to 64")
	if v := r.Verdict; v.Node != pooler || v.Confidence != result.High || *v.MoreReplicasHelp || *v.IfLifted < 1500 {
		t.Errorf("the verdict is %+v", v)
	}
	wantText(t, r.WouldNot, "a larger pool")
	wantNoText(t, r.RuledOut, "reconnects")
	if parts := r.TopStep().Time; !slices.ContainsFunc(parts, func(p result.TimePart) bool { return p.Name == result.PartPooler && p.MS > 80 }) {
		t.Errorf("a request's time is %+v", parts)
	}
}

func TestTheServicesPoolIsTheLimitBeforeARoomyPooler(t *testing.T) {
	r := withPooler().play(holding(1, 1).also(inPooler(50, 5, 1, 0)), holding(16, 5).also(inPooler(50, 5, 5, 0))).end(t)
	wantLimit(t, r, result.Pool)
	wantText(t, r.RuledOut, "a queue in the pooler")
}

func TestAFullPoolerBeforeAHotRowIsASymptom(t *testing.T) {
	many := hotRow(8, 50)
	many.Users, many.latencyMS = 32, 640
	r := withPooler().play(halfHeld().also(inPooler(8, 40, 1, 0)), many.also(inPooler(8, 40, 8, 24))).end(t)
	wantLimit(t, r, result.RowLock)
	wantText(t, r.Verdict.Evidence, "only as a symptom: the pooler's 8 connections")
}

func TestEveryPoolVerdictHasAnUnwatchedPoolerAsItsAlternative(t *testing.T) {
	r := newScript(record.Header{}, monitored()).play(holding(1, 1), holding(64, 20)).end(t)
	wantLimit(t, r, result.Pool)
	if !slices.ContainsFunc(r.Verdict.Alternatives, func(a result.Alternative) bool {
		return a.Limit == result.Pooler && strings.Contains(a.Test, "--pooler")
	}) {
		t.Errorf("the alternatives are %+v", r.Verdict.Alternatives)
	}
	wantNoText(t, r.RuledOut, "reconnects")

	behind := monitored()
	behind.Pooler = true
	r = newScript(record.Header{}, behind).play(holding(1, 1), holding(64, 20)).end(t)
	if wantText(t, advice(r)[:1], "once --pooler has shown"); r.Verdict.Confidence != result.Low || r.Verdict.MoreReplicasHelp != nil {
		t.Errorf("the verdict is %+v", r.Verdict)
	}
}

func TestAContainerThatItsQuotaThrottlesIsNamedAsSuch(t *testing.T) {
	one, many := searches()
	container := endpoint(record.NodeService, record.ScopeContainer, 0.5)
	container.Quota = &record.Quota{}
	r := newScript(record.Header{}, monitored()).play(one.also(container.uses(0.25, 0)), many.also(container.uses(0.5, 0.95))).end(t)
	wantLimit(t, r, result.Service)
	wantText(t, []string{r.Verdict.Summary}, "quota of 0.5 cores throttles")
	if !found(r, result.Throttled) {
		t.Errorf("the findings are %+v", r.Findings)
	}
}

func TestAServersHostThatOtherWorkFillsIsNotTheDatabasesCPU(t *testing.T) {
	one, many := searches()
	one.backends, one.resting = active(1, sleeping), true
	many.backends = append(active(1, sleeping), unused(8)[1:]...)
	host := endpoint(record.NodeDatabase, record.ScopeHost, 2)
	r := newScript(record.Header{}, monitored()).play(one.also(host.uses(1, 0)), many.also(host.uses(2, 0))).end(t)
	wantLimit(t, r, result.HostCPU)
}

func TestAnEndpointThatIsTooSlowForTheStepIsNotChecked(t *testing.T) {
	one, many := searches()
	stale := func(s *script) record.Record {
		return record.Record{RemoteCPU: &record.RemoteCPU{Node: record.NodeDatabase, Scope: record.ScopeContainer, Age: s.at, ProcessCPU: record.ProcessCPU{Cores: 2}}}
	}
	r := newScript(record.Header{}, monitored()).play(one.also(stale), many.also(stale)).end(t)
	wantText(t, r.NotChecked, "longer --duration")
	wantNoText(t, r.RuledOut, "database CPU")
}

func TestAWaitThatIsNotKnownIsSaidToBeUnknown(t *testing.T) {
	one := scene{Step: users(1), perSecond: 50, latencyMS: 20, backends: active(1, "IO:nosuchwait")}
	many := scene{Step: users(16), perSecond: 100, latencyMS: 160, backends: active(8, "IO:nosuchwait")}
	r := newScript(record.Header{}, monitored()).play(one, many).end(t)
	wantLimit(t, r, result.Unknown)
	wantText(t, []string{r.Verdict.Summary}, "IO:nosuchwait, a wait that chokepoint does not know")
	wantNoText(t, r.RuledOut, "commit flush")
}

func TestAurorasCommitWaitIsACommit(t *testing.T) {
	one := scene{Step: users(1), perSecond: 50, latencyMS: 20, backends: active(1, "IO:xactsync")}
	many := scene{Step: users(16), perSecond: 100, latencyMS: 160, backends: active(16, "IO:xactsync")}
	wantLimit(t, newScript(record.Header{}, monitored()).play(one, many).end(t), result.WALFlush)
}

func TestLagIsReportedWithItsGrowthButABurstIsNot(t *testing.T) {
	lagging := func(bytes func(at time.Duration) int64) *result.Result {
		return newScript(record.Header{}, monitored()).play(holding(1, 1), holding(8, 8).also(func(s *script) record.Record {
			behind := bytes(s.at - 2*time.Second)
			return attached(record.Standby{PID: 7, Application: "east", BehindBytes: behind, ReplayLag: time.Duration(behind) * time.Microsecond})(s)
		})).end(t)
	}
	r := lagging(time.Duration.Microseconds)
	i := slices.IndexFunc(r.Findings, func(f result.Finding) bool { return f.Kind == result.ReplicationLag && f.Object == "east" })
	if i < 0 {
		t.Fatalf("the findings are %+v", r.Findings)
	}
	wantText(t, r.Findings[i].Evidence, "grew by")
	if r = lagging(func(at time.Duration) int64 { return 2e6 * int64(at/(2*time.Second)) }); found(r, result.ReplicationLag) {
		t.Error("one reading makes a lag")
	}
}

func TestALostNodeLeavesAMarkedGap(t *testing.T) {
	lost := func(node string, source record.Source) func(*script) record.Record {
		return always(on(node, record.Record{Notice: &record.Notice{Source: source, Kind: record.NoticeLost, Text: "the connection was lost"}}))
	}
	one, many := searches()
	for node, r := range map[string]*result.Result{
		standby: withStandby().play(one.also(onStandby(active(1, ""))), many.also(lost(standby, record.SourceDatabase))).end(t),
		pooler:  withPooler().play(holding(1, 1).also(inPooler(20, 80, 1, 0)), holding(64, 20).also(lost(pooler, record.SourcePooler))).end(t),
	} {
		wantText(t, r.Warnings, node+": the connection was lost")
		last := r.Timeline[len(r.Timeline)-1]
		if !last.Gap || !slices.Contains(last.Lost, node) || r.Timeline[0].Gap || !nodeNamed(t, r, node).Gap || r.Verdict.Confidence != result.Low {
			t.Errorf("%s: the timeline ends with %+v, and the verdict is %+v", node, last, r.Verdict)
		}
	}
}
