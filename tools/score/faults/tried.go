package faults

import (
	"regexp"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// tried are the cases whose fixed form is exactly a change that the tool can
// try. They were written without sight of the diagnosis.
var tried = []shape{
	lockLast("update", rowUpdateIdle), lockLast("upsert", rowUpsert), lockLast("full-pool", rowFullPool),
	lockLast("chatty", rowChatty), lockLast("mix", mixReserve),

	trying("drop-count", countForPaging, subject.Drop, `count\(`),
	trying("drop-count-mix", mixCount, subject.Drop, `count\(`),
	trying("drop-view-counter", viewCounter, subject.Drop, `^UPDATE`),
	trying("drop-notify", notifyLock, subject.Drop, `^NOTIFY`),

	trying("index-latest", paced(djangoLatest), subject.Index, ""),
	trying("index-polymorphic", paced(railsPolymorphic), subject.Index, ""),
	trying("index-foreign-key", paced(unindexedForeignKey), subject.Index, ""),
	trying("index-mix", twoScansOneIndex, subject.Index, ""),

	trying("setting-jit", paced(compiledEachTime), subject.Setting, `^jit`),
	trying("setting-commit", commitFlush, subject.Setting, `^synchronous_commit`),
	trying("setting-work-mem", groupsSpill, subject.Setting, `^work_mem`),
	trying("setting-fastupdate", paced(pendingList), subject.Setting, `^fastupdate`),

	inVain(subject.Impossible, lockLast("read-back", readsBack)),
	inVain(subject.Impossible, lockLast("returning", takesNumber)),
	inVain(subject.Futile, lockLast("second-row", holdsTwoAlike)),
	inVain(subject.Futile, lockLast("rated-callee", callsAtARate)),
}

// TriedLoad has the longest step that gives a trial its shortest rounds. Behind a
// lock it has half of the users, as their queue must drain after every block.
func TriedLoad(limit result.Limit) subject.Load {
	load := subject.Load{Users: []int{4, 16}, Duration: 700 * time.Millisecond, Warmup: 300 * time.Millisecond}
	if limit == result.RowLock || limit == result.NotifyLock {
		load.Users = []int{2, 8}
	}
	return load
}

// trying has the tool try that change on a case. Its cause is scored elsewhere.
func trying(name string, s shape, change subject.Change, of string) shape {
	return func(d *draw) Case {
		c := s(d)
		c.Name, c.Load, c.Watcher, c.Tap = "tried-"+name, TriedLoad(c.Truth.Limit), Superuser, change.Rehearsed()
		c.Truth.Cause, c.Truth.Trial = nil, &subject.Trial{Change: change, Of: of}
		if change == subject.Setting {
			// Only new connections get a role's setting, so the tool must be able to restart the service.
			c.Replicas, c.Requests = 1, []Request{{Method: "GET", Path: "/", Weight: 1}}
		}
		return c
	}
}

// lockLast is of the statement that writes the table at fault.
func lockLast(name string, s shape) shape {
	return func(d *draw) Case {
		c := trying("lock-"+name, s, subject.LockLast, "")(d)
		c.Truth.Trial.Of = regexp.QuoteMeta(c.Truth.Object[len("public."):]) + `\b`
		return c
	}
}

func inVain(effect subject.Effect, s shape) shape {
	return func(d *draw) Case {
		c := s(d)
		c.Truth.Trial.Effect = effect
		return c
	}
}

// paced gives each request a call to wait for. Without one the fixed form fills
// the cores, and its throughput swings with whatever else the machine does.
func paced(s shape) shape {
	return func(d *draw) Case {
		c := s(d)
		call := pause(d.millis(14, 20))
		c.Broken.handle, c.Fixed.handle = sequence(c.Broken.handle, call), sequence(c.Fixed.handle, call)
		return c
	}
}
