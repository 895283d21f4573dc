package pgstat

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestReplicationIsSeenFromBothEnds(t *testing.T) {
	t.Parallel()
	primary := pgtest.Server(t, pglocal.Options{})
	admin, err := pgx.Connect(t.Context(), primary.DSN("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close(t.Context())
	exec := func(sql string) {
		if _, err := admin.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	exec(`CREATE ROLE monitor LOGIN PASSWORD 'monitor' IN ROLE pg_monitor; CREATE ROLE plain LOGIN PASSWORD 'plain';
		CREATE ROLE neon_superuser`)
	as := func(role string, server *pglocal.Server) Config {
		u, _ := url.Parse(server.DSN("postgres"))
		u.User = url.UserPassword(role, role)
		return Config{DSN: u.String()}
	}
	pgtest.Standby(t, primary, pglocal.StandbyOptions{Synchronous: true})
	late := pgtest.Standby(t, primary, pglocal.StandbyOptions{ApplyDelay: time.Hour})

	standby := watch(t, as("monitor", late))
	sender, err := Open(t.Context(), as("monitor", primary))
	if err != nil {
		t.Fatal(err)
	}
	defer sender.Close()
	sender.Introduce([]Peer{{"database", sender}, {"standby-1", standby.Sampler}})
	if a, b := sender.Server(), standby.Server(); a.Standby || !b.Standby || a.Cluster == "" || a.Cluster != b.Cluster ||
		a.Provider != "neon" || b.Settings["recovery_min_apply_delay"] != "3600000" || sender.SameServer(standby.Sampler) {
		t.Errorf("the primary is %+v and the standby %+v", a, b)
	}

	exec("CREATE TABLE unreplayed ()")
	standby.await("WAL that waits to be replayed", func(r record.Record) bool {
		return r.Replication != nil && r.Replication.UnreplayedBytes > 0
	})
	standby.await("a sample", func(r record.Record) bool { return r.Activity != nil })
	standbys := sender.Standbys(t.Context())
	slices.SortFunc(standbys, func(a, b record.Standby) int { return strings.Compare(a.Node, b.Node) })
	if len(standbys) != 2 || standbys[0].Node != "" || !standbys[0].Synchronous || standbys[0].Archiver || standbys[0].Logical ||
		standbys[1].Node != "standby-1" || standbys[1].Synchronous || standbys[1].BehindBytes == 0 || standbys[1].Address != "127.0.0.1" {
		t.Errorf("the primary's standbys are %+v", standbys)
	}
	if notices := standby.notices(); len(notices) > 0 {
		t.Errorf("the standby's sampler said %v", notices)
	}

	seen := watch(t, as("plain", primary)).await("standbys, without pg_monitor", func(r record.Record) bool { return r.Replication != nil })
	if standbys := seen.Replication.Standbys; len(standbys) != 2 || standbys[0].Archiver || standbys[0].Application == "" {
		t.Errorf("without pg_monitor they are %+v", standbys)
	}
}

func TestStandbysOfOneNameArePairedByWhenTheyConnected(t *testing.T) {
	began := time.Now()
	after := func(d time.Duration) stream { return stream{application: defaultReceiverName, started: began.Add(d)} }
	peer := func(name string, receiver stream) Peer {
		s := &Sampler{}
		s.receiver.Store(&receiver)
		return Peer{name, s}
	}
	primary := &Sampler{peers: []Peer{
		peer("standby-1", after(time.Second)), peer("standby-2", after(0)), peer("fed by another standby", after(time.Hour)),
	}}
	standbys := make([]record.Standby, 3)
	primary.nameStandbys(standbys, []stream{after(time.Millisecond), after(time.Minute), after(time.Second + time.Millisecond)})
	if got := []string{standbys[0].Node, standbys[1].Node, standbys[2].Node}; !slices.Equal(got, []string{"standby-2", "", "standby-1"}) {
		t.Errorf("got %q", got)
	}
}
