package waits

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestAWaitIsClassedByItsNameOrACertainTypeAndElseUnknown(t *testing.T) {
	for part, waits := range map[string][]string{
		result.PartCommit:    {"IO:walsync", "LWLock:walwrite", "IPC:syncrep", "IO:xactsync", "IO:commitwaitflush"},
		result.PartIO:        {"IO:datafileread", "IPC:bufferio", "IO:relationmapsync", "Extension:neon/ps_readio", "Extension:neon/filecache_read"},
		result.PartCPU:       {"IPC:executegather", "IPC:hashgrowbatchesallocate", "IPC:hashgrowbatchesreallocate"},
		result.PartInternal:  {"Lock:extend", "LWLock:buffer_content", "LWLock:brandnew", "IO:aurorastoragelogallocate", "Timeout:spindelay"},
		result.PartRowLock:   {"Lock:tuple", "Lock:transactionid"},
		result.PartTableLock: {"Lock:relation"},
		result.PartOtherLock: {"Lock:advisory", "Lock:brandnew"},
		result.PartIdleTx:    {"Client:clientread", "Client:brandnew"},
		result.PartSleep:     {"Timeout:pgsleep"},
		result.PartUnknown: {
			"IO:brandnew", "IPC:brandnew", "Timeout:brandnew", "Extension:extension", "Extension:walsync", "Brandnew:tuple",
			"Extension:postgresfdwgetresult", "IPC:aurorawriteforwardexecute", "",
		},
	} {
		for _, wait := range waits {
			if got := Part(wait); got != part {
				t.Errorf("%q is %q, want %q", wait, got, part)
			}
		}
	}
}

func TestEveryWaitThatTheServerListsIsKnown(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), pgtest.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	var lists bool
	if err := conn.QueryRow(t.Context(), "SELECT to_regclass('pg_wait_events') IS NOT NULL").Scan(&lists); err != nil {
		t.Fatal(err)
	}
	if !lists {
		t.Skip("a server lists its wait events from PostgreSQL 17")
	}
	rows, _ := conn.Query(t.Context(), "SELECT type || ':' || lower(name) FROM pg_wait_events")
	waits, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(waits) < 200 {
		t.Fatalf("%d events: %v", len(waits), err)
	}
	for _, wait := range waits {
		if unknown := Part(wait) == result.PartUnknown; unknown != (wait == "Extension:extension" || wait == "IPC:appendready") {
			t.Errorf("%s is %q", wait, Part(wait))
		}
	}
}
