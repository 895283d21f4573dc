package record

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func shardHeader(run string, index, count int) Record {
	return Record{Header: &Header{Format: Format, Shard: &Shard{Index: index, Count: count, Run: run}}}
}

// phaseSum is what one phase of one step adds up to.
type phaseSum struct {
	ended int64
	span  time.Duration
}

type stepPhase struct {
	step  int
	phase PhaseName
}

func sumPhases(records []Record) map[stepPhase]phaseSum {
	sums := map[stepPhase]phaseSum{}
	var at stepPhase
	var loading bool
	for _, r := range records {
		switch {
		case r.Step != nil:
			if loading = r.Step.Purpose == PurposeLoad; loading {
				at.step++
			}
		case r.Phase != nil:
			at.phase = r.Phase.Name
		case r.Load != nil && loading:
			sum := sums[at]
			if sum.ended += r.Load.EndedOK; at.phase == PhaseMeasure {
				sum.span += r.Load.Span
			}
			sums[at] = sum
		}
	}
	return sums
}

func TestEachPhaseHasAllShardsRequestsAndTheLongestShardsTime(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		count, steps := rapid.IntRange(2, 4).Draw(rt, "shards"), rapid.IntRange(1, 3).Draw(rt, "steps")
		want := map[stepPhase]phaseSum{}
		var paths []string
		for index := range count {
			records := []Record{shardHeader("a", index, count)}
			step := func(purpose Purpose) {
				records = append(records, Record{Step: &Step{Purpose: purpose, Users: 8}})
				for _, phase := range []PhaseName{PhaseWarmup, PhaseMeasure, PhaseDrain} {
					records = append(records, Record{Phase: &Phase{Name: phase}}, Record{CPU: &CPU{}})
					for _, ended := range rapid.SliceOfN(rapid.Int64Range(0, 99), 1, 4).Draw(rt, "intervals") {
						records = append(records, Record{Load: &Load{Span: time.Second, EndedOK: ended}})
					}
				}
				records = append(records, Record{Phase: &Phase{Name: PhaseDone}})
			}
			if index == 0 {
				step(PurposeBaseline)
			}
			for range steps {
				step(PurposeLoad)
			}
			if index == 0 {
				step(PurposeBaseline)
			}
			for at, sum := range sumPhases(records) {
				want[at] = phaseSum{want[at].ended + sum.ended, max(want[at].span, sum.span)}
			}
			paths = append(paths, save(t, append(records, Record{End: &End{Reason: EndComplete}})...))
		}
		merged, err := readAll(rapid.Permutation(paths).Draw(rt, "order")...)
		if got := sumPhases(merged); err != nil || !reflect.DeepEqual(got, want) {
			rt.Fatalf("got %v, want %v, error %v", got, want, err)
		}
	})
}

func TestAShardThatStoppedOrStraysIsNamedWhereverItStands(t *testing.T) {
	complete := Record{End: &End{Reason: EndComplete}}
	zero, one := save(t, shardHeader("a", 0, 3), complete), save(t, shardHeader("a", 1, 3), complete)
	two, foreign := save(t, shardHeader("a", 2, 3), complete), save(t, shardHeader("b", 0, 3), complete)
	killed, failed := save(t, shardHeader("a", 0, 3)), save(t, shardHeader("a", 2, 3), Record{End: &End{Reason: EndFailed, Detail: "too late"}})
	for want, paths := range map[string][]string{
		killed + " ends before its run did":           {killed, one, two},
		failed + " did not finish (failed: too late)": {zero, one, failed},
		foreign + " is a shard of another run":        {foreign, one, two},
		"shard 0/3 is missing, and so is 2/3":         {one},
	} {
		if _, err := readAll(paths...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestTheFirstShardsNodesComeThroughWhole(t *testing.T) {
	lead, complete := shardHeader("a", 0, 2), Record{End: &End{Reason: EndComplete}}
	lead.Header.Nodes = []NodeInfo{{Name: "standby-1", Kind: KindServer}, {Name: "pooler-1", Kind: KindPooler}}
	want := []Record{
		lead,
		{On: &On{Node: "standby-1", Record: Record{Notice: &Notice{Source: SourceDatabase, Kind: NoticeLost}}}},
		{On: &On{Node: "pooler-1", Record: Record{Pooler: &Pooler{Pools: []Pool{{Database: "shop", Size: 20}}}}}},
		{RemoteCPU: &RemoteCPU{Node: "standby-1", Scope: ScopeHost}},
		complete,
	}
	if got, err := readAll(save(t, shardHeader("a", 1, 2), complete), save(t, want...)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, error %v", got, err)
	}
}

func TestDamageFarIntoARecordingIsFoundAtItsLine(t *testing.T) {
	got, err := readAll(saveBytes(t, packed(`{"header":{"format":1}}`+"\n"+strings.Repeat(`{"at_ns":1}`+"\n", 50_000)+"{oops\n{}\n")))
	if err == nil || !strings.Contains(err.Error(), "damaged at line 50002") || len(got) != 50_001 {
		t.Errorf("%d records, error %v", len(got), err)
	}
}

func TestShardsAddTheirNamesAndAgesAndTheLatestSuccessEndsTheQuiet(t *testing.T) {
	var second Histogram
	second.Add(time.Second)
	sum := Load{Quiet: time.Second, Ages: slices.Clone(second), Names: []Ended{{Name: "a", OK: 2, Gaps: second}}}
	sum.add(&Load{Quiet: time.Millisecond, Ages: second, Names: []Ended{{Name: "b", OK: 1}, {Name: "a", OK: 3, Gaps: second}}})
	sum.forgetGaps()
	if want := []Ended{{Name: "a", OK: 5}, {Name: "b", OK: 1}}; !reflect.DeepEqual(sum.Names, want) || sum.Quiet != time.Millisecond || sum.Ages.Count() != 2 {
		t.Errorf("the sum is %+v", sum)
	}
}
