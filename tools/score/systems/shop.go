package systems

import (
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/tools/score/poisson"
)

// shop is held back by a payment under the stock's lock, and then by a search
// that scans on the standby. Its N+1, its job worker and its PgBouncer are faults
// too, but three times the load does not need them mended.
func shop(d *draw) Growing {
	products, carts, stock, orders, jobs := d.table(primary, ownRows), d.table(primary, ownRows), d.table(primary, ownRows), d.table(primary, ownRows), d.table(primary, 0)
	payment := callUnderRow("checkout", pooler, stock, d.millis(110, 140))
	search, index := d.unindexed("search", d.between(190_000, 210_000))
	batch := fix{name: "batch", remedies: []string{"batch", "cheaper-request"}, request: "history", table: orders}
	jobsOutside := fix{name: "jobs-outside", remedies: []string{"shorten-background", "calm-background"}}
	jobsDirect := fix{name: "jobs-direct", remedies: []string{"own-pool"}}
	checkouts, searches, lines, poolerSize := d.between(13, 15), d.between(19, 22), d.between(25, 35), d.between(12, 15)
	render, work := outside(d.millis(8, 14)), d.millis(50, 70)

	build := func(s Setting) system {
		history := slices.Repeat([]step{orders.read()}, lines)
		if s.has(batch) {
			history = []step{orders.sql(`SELECT n FROM @ WHERE id >= $1 ORDER BY id LIMIT 35`)}
		}
		sys := pooled(10, bouncer{mode: byTransaction, size: poolerSize},
			named(18, "GET home", on(standby, products.read()), render),
			named(58-checkouts-searches, "GET product", on(pooler, products.read(), stock.read()), render),
			named(searches, "GET search", on(standby, search), render),
			named(10, "POST cart", on(pooler, carts.update()), render),
			named(8, "GET history", on(pooler, history...), render),
			named(6, "GET account", on(pooler, carts.read()), render),
			named(checkouts, "POST checkout", payment.visits(s, carts.read(), jobs.sql(`INSERT INTO @ (n) VALUES ($1)`))...))
		sys.replicas, sys.standby, sys.pools[standby] = 2, &replica{feedback: true}, 10

		node := pooler
		if s.has(jobsDirect) {
			node = primary
		}
		claim := jobs.sql(`DELETE FROM @ WHERE id = (SELECT id FROM @ ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)`)
		job := []visit{transaction(node, claim, pause(work)), outside(work / 3)}
		if s.has(jobsOutside) {
			job = []visit{on(node, claim), outside(work + work/3)}
		}
		sys.jobs = [][]visit{job, job}
		return sys
	}
	return Growing{
		Name: "shop", Heavy: true, build: build, fixes: append(payment.fixes(), index, batch, jobsOutside, jobsDirect),
		Objectives: []poisson.Objective{{P95: 400 * time.Millisecond}, {Request: "checkout", P95: 500 * time.Millisecond}},
		Solution:   []string{payment.first.name, index.name},
	}
}
