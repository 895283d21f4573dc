package faults

import (
	"cmp"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// beside adds background work that is not at fault, and that the fix leaves alone.
func (c Case) beside(b Background) Case {
	c.Broken.Background = append(slices.Clip(c.Broken.Background), b)
	c.Fixed.Background = append(slices.Clip(c.Fixed.Background), b)
	c.Truth.Innocent, c.Truth.Bystander = true, cmp.Or(b.Application, b.Role)
	return c
}

// besideWorker adds another application, which idles in its transactions.
func (c Case) besideWorker(d *draw) Case {
	t := d.table()
	c.Setup += t.counters()
	return c.beside(Background{
		Application: d.pick("mailer", "webhooks", "thumbnailer", "indexer"), Loops: d.between(2, 3),
		round: transaction(t.updateOwn(), pause(d.millis(80, 160))),
	})
}

// besideCron adds a client of the service's role, which now and then takes a
// core for a moment.
func (c Case) besideCron(d *draw) Case {
	return c.beside(Background{
		Application: d.pick("cron", "scheduler", "metrics"), Loops: 1, SameRole: true,
		round: sequence(digest(d.between(30_000, 45_000)), pause(d.millis(250, 350))),
	})
}

// besideLoader adds a client without an application's name, which keeps a table
// locked that requests never touch.
func (c Case) besideLoader(d *draw) Case {
	t := d.table()
	c.Setup += t.counters()
	c.Truth.Decoy = result.TableLock
	return c.beside(Background{
		Role: d.pick("etl", "warehouse", "importer"), Loops: 2,
		round: transaction(t.lockOutReaders(), t.slowRead(d.millis(60, 120))),
	})
}

// besidePollers adds loops of the service's own, which keep about one of its
// connections busy.
func (c Case) besidePollers(d *draw) Case {
	t := d.table()
	c.Setup += t.counters()
	return c.beside(Background{
		InService: true, Loops: 3,
		round: sequence(t.slowRead(d.millis(20, 30)), pause(50*time.Millisecond)),
	})
}
