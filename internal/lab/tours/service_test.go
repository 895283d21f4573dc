package tours

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/chokepoint/chokepoint/internal/lab/tours/broker"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func defaults(t *testing.T) Config {
	return Config{Database: pgtest.Database(t), Pool: 2, Update: UpdateFirst}
}

// replica starts a service and returns its URL.
func replica(t *testing.T, c Config) string {
	t.Helper()
	service, err := Open(t.Context(), c)
	check(t, err)
	server := httptest.NewServer(service)
	t.Cleanup(func() {
		server.Close()
		check(t, service.Close())
	})
	return server.URL
}

func shippedTour(t *testing.T) []byte {
	t.Helper()
	body, err := os.ReadFile("../demo/scenarios/tour.json")
	check(t, err)
	return body
}

func post(t *testing.T, url, tenant, token string, body []byte) (status int, reply string) {
	t.Helper()
	request, err := http.NewRequest(http.MethodPost, url+"/tenants/"+tenant+"/tours", bytes.NewReader(body))
	check(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(text)
}

func create(t *testing.T, url string, body []byte) {
	t.Helper()
	if status, reply := post(t, url, "ACME", "", body); status != http.StatusCreated {
		t.Fatalf("got %d %s, want 201", status, reply)
	}
}

func connect(t *testing.T, dsn string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), dsn)
	check(t, err)
	t.Cleanup(func() { conn.Close(t.Context()) })
	return conn
}

func count(t *testing.T, conn *pgx.Conn, sql string) (n int) {
	t.Helper()
	check(t, conn.QueryRow(t.Context(), sql).Scan(&n))
	return n
}

// auditWrites has the server log each writing statement into the table audit.
const auditWrites = `
CREATE TABLE audit (n serial, verb text, tx bigint DEFAULT txid_current());
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS
	$$ BEGIN INSERT INTO audit (verb) VALUES (left(TG_OP, 1)); RETURN NULL; END $$;
DO $$ DECLARE name text; BEGIN
	FOREACH name IN ARRAY '{tenant_config,tours,tour_addresses,tour_stops,tour_orders,tour_positions}'::text[] LOOP
		EXECUTE format('CREATE TRIGGER audit AFTER INSERT OR UPDATE ON %I EXECUTE FUNCTION audit()', name);
	END LOOP;
END $$`

func TestEachSwitchPlacesTheUpdate(t *testing.T) {
	inserts := strings.Repeat("I", 87)
	for update, want := range map[Update][]string{
		UpdateFirst:   {"U" + inserts, "U" + inserts, "U" + inserts},
		UpdateLast:    {inserts + "U", inserts + "U", inserts + "U"},
		UpdateChanged: {"U" + inserts, inserts, "U" + inserts},
		UpdateNever:   {inserts, inserts, inserts},
	} {
		t.Run(string(update), func(t *testing.T) {
			c := defaults(t)
			c.Update = update
			url, conn, body := replica(t, c), connect(t, c.Database), shippedTour(t)
			_, err := conn.Exec(t.Context(), auditWrites)
			check(t, err)

			create(t, url, body)
			create(t, url, body)
			create(t, url, bytes.Replace(body, []byte("metric"), []byte("imperial"), 1))

			rows, _ := conn.Query(t.Context(), "SELECT string_agg(verb, '' ORDER BY n) FROM audit GROUP BY tx ORDER BY tx")
			got, err := pgx.CollectRows(rows, pgx.RowTo[string])
			check(t, err)
			if strings.Join(got, "\n") != strings.Join(want, "\n") {
				t.Errorf("the transactions wrote\n%q\nwant\n%q", got, want)
			}
		})
	}
}

func TestReplicasThatStartTogetherMakeOneSchema(t *testing.T) {
	c := defaults(t)
	messages, err := broker.Listen(broker.AnyPort, broker.AnyPort)
	check(t, err)
	defer messages.Close()
	c.Broker = messages.URL()
	var group errgroup.Group
	for range 6 {
		group.Go(func() error {
			service, err := Open(t.Context(), c)
			if err != nil {
				return err
			}
			return service.Close()
		})
	}
	check(t, group.Wait())
	conn := connect(t, c.Database)
	if tenants, keys := count(t, conn, "SELECT count(*) FROM tenant_config"), count(t, conn, "SELECT count(*) FROM tours_issuer"); tenants != 40 || keys != 1 {
		t.Errorf("got %d tenants and %d keys, want 40 and 1", tenants, keys)
	}
}

func TestAStrangersTableIsLeftAlone(t *testing.T) {
	c := defaults(t)
	conn := connect(t, c.Database)
	_, err := conn.Exec(t.Context(), "CREATE TABLE tours (id int)")
	check(t, err)
	if _, err := Open(t.Context(), c); err == nil || !strings.Contains(err.Error(), "a database of its own") {
		t.Errorf("got %v, want a refusal", err)
	}
	if n := count(t, conn, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"); n != 1 {
		t.Errorf("the database has %d tables, want the one that it had", n)
	}
}

type queueReply struct {
	broker.Counts
	ConsumedHere uint64 `json:"consumed_here"`
}

func queueOf(t *testing.T, url string) (q queueReply) {
	t.Helper()
	response, err := http.Get(url + "/queue")
	check(t, err)
	defer response.Body.Close()
	check(t, json.NewDecoder(response.Body).Decode(&q))
	return q
}

func TestOnlyCommittedToursArePublishedAndConsumed(t *testing.T) {
	c := defaults(t)
	url, conn, body := replica(t, c), connect(t, c.Database), shippedTour(t)
	create(t, url, body)
	_, err := conn.Exec(t.Context(), "ALTER TABLE tour_orders ADD CHECK (number <> 'A-1017') NOT VALID")
	check(t, err)
	if status, _ := post(t, url, "ACME", "", body); status != http.StatusServiceUnavailable {
		t.Errorf("a tour whose last order fails got %d, want 503", status)
	}
	if n := count(t, conn, "SELECT count(*) FROM tours"); n != 1 {
		t.Errorf("%d tours are stored, want 1", n)
	}

	want := queueReply{broker.Counts{Depth: 0, Published: 1}, 1}
	for deadline := time.Now().Add(time.Minute); queueOf(t, url) != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the queue stays at %+v, want %+v", queueOf(t, url), want)
		}
	}
}

func TestBadRequestsAreRefusedAndStoreNothing(t *testing.T) {
	c := defaults(t)
	url := replica(t, c)
	for name, test := range map[string]struct {
		tenant, body string
		status       int
	}{
		"unknown tenant": {"T41", string(shippedTour(t)), 404},
		"not JSON":       {"ACME", "{", 400},
		"no stops":       {"ACME", `{"name": "x"}`, 400},
		"NUL":            {"ACME", `{"name": "x", "stops": [{"kind": "\u0000"}]}`, 400},
		"no quantity":    {"ACME", `{"name": "x", "stops": [{"orders": [{"number": "1", "positions": [{}]}]}]}`, 400},
		"too many rows":  {"ACME", `{"name": "x", "stops": [{}` + strings.Repeat(",{}", maxRows) + `]}`, 400},
		"too large":      {"ACME", strings.Repeat(" ", maxBodyBytes+1), 413},
	} {
		if status, reply := post(t, url, test.tenant, "", []byte(test.body)); status != test.status {
			t.Errorf("%s: got %d %s, want %d", name, status, reply, test.status)
		}
	}
	if n := count(t, connect(t, c.Database), "SELECT count(*) FROM tours"); n != 0 {
		t.Errorf("%d tours are stored, want none", n)
	}
}

func TestHealthFollowsTheBroker(t *testing.T) {
	messages, err := broker.Listen(broker.AnyPort, broker.AnyPort)
	check(t, err)
	c := defaults(t)
	c.Broker = messages.URL()
	url := replica(t, c)
	health := func() int {
		response, err := http.Get(url + "/health")
		check(t, err)
		response.Body.Close()
		return response.StatusCode
	}
	if got := health(); got != http.StatusOK {
		t.Errorf("got %d, want 200", got)
	}
	check(t, messages.Close())
	for deadline := time.Now().Add(time.Minute); health() != http.StatusServiceUnavailable; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still healthy without its broker")
		}
	}
}
