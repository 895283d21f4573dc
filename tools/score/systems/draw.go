package systems

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// roomy is a pool that the top step's 16 users cannot fill.
const roomy = 20

// usualLoad has no step of one user: the tool adds its own.
var usualLoad = subject.Load{Users: []int{4, 16}, Duration: 1600 * time.Millisecond, Warmup: 400 * time.Millisecond}

var (
	owners = []string{"market", "campus", "harbour", "studio", "garage", "library"}
	nouns  = []string{"baskets", "invoices", "lockers", "permits", "seats", "shifts", "vouchers", "wallets"}
)

// draw is the source of one case's parameters, and gathers the tables drawn.
type draw struct {
	random *rand.Rand
	nouns  []int // those not yet used
	setup  map[string]string
}

func newDraw(random *rand.Rand) *draw {
	return &draw{random: random, nouns: random.Perm(len(nouns)), setup: map[string]string{}}
}

// between includes both ends.
func (d *draw) between(low, high int) int { return low + d.random.IntN(high-low+1) }

func (d *draw) millis(low, high int) time.Duration {
	return time.Duration(d.between(low, high)) * time.Millisecond
}

// table draws a table, and has it created on a server with that many rows.
func (d *draw) table(server string, rows int) table {
	t := table(owners[d.random.IntN(len(owners))] + "_" + nouns[d.nouns[0]])
	d.nouns = d.nouns[1:]
	d.setup[server] += t.sql(fmt.Sprintf(`
		CREATE TABLE @ (id bigserial PRIMARY KEY, n bigint NOT NULL, note text);
		ALTER TABLE @ ALTER note SET STORAGE EXTERNAL;
		INSERT INTO @ (n) SELECT generate_series(1, %d);
		ANALYZE @;`, rows)).SQL
	return t
}

// route draws the path of a request. action is like "POST checkout".
func (d *draw) route(weight int, action string, visits ...visit) route {
	method, verb, _ := strings.Cut(action, " ")
	return route{Method: method, Path: "/" + nouns[d.random.IntN(len(nouns))] + "/" + verb, Weight: weight, Visits: visits}
}

// view is an innocent request, which reads a row from a node.
func (d *draw) view(weight int, node string, t table) route {
	return d.route(weight, "GET view", on(node, t.read()), outside(d.millis(8, 14)))
}

func (d *draw) build(name string, truth subject.Truth, broken, fixed system) Case {
	return Case{name: "nodes-" + name, truth: truth, load: usualLoad, setup: d.setup, broken: broken, fixed: fixed}
}

// table is a drawn table name. Its methods give the statements that cases share.
type table string

func (t table) object() string { return "public." + string(t) }

// sql puts the table's name in place of each @ of text.
func (t table) sql(text string) step { return step{SQL: strings.ReplaceAll(text, "@", string(t))} }

func (t table) read() step      { return t.sql(`SELECT n FROM @ WHERE id = $1`) }
func (t table) update() step    { return t.sql(`UPDATE @ SET n = n + 1 WHERE id = $1`) }
func (t table) updateHot() step { return t.sql(`UPDATE @ SET n = n + 1 WHERE id = 7`) }

// slowRead keeps a backend busy for d without using a core.
func (t table) slowRead(d time.Duration) step {
	return t.sql(fmt.Sprintf(`SELECT n, pg_sleep(%g) FROM @ WHERE id = $1`, d.Seconds()))
}

// store writes a little more than that many bytes of WAL.
func (t table) store(bytes int) step {
	return t.sql(fmt.Sprintf(`INSERT INTO @ (n, note) VALUES ($1, repeat('x', %d))`, bytes))
}

func pause(d time.Duration) step { return step{Pause: d} }

func on(node string, steps ...step) visit { return visit{Node: node, Steps: steps} }

func transaction(node string, steps ...step) visit {
	return visit{Node: node, Transaction: true, Steps: steps}
}

// outside is time that a request spends with no connection.
func outside(d time.Duration) visit { return visit{Steps: []step{pause(d)}} }
