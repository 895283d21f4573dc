package explain

import (
	"cmp"
	"fmt"
	"math"

	"github.com/chokepoint/chokepoint/internal/diagnose/explain/why"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// trial puts a fix into a form that can be tried, or says why it has none.
func (c Case) trial(step model.Step) *result.Trial {
	t := c.on(step.Of.Server).change(step)
	if t.Obstacle == "" {
		t.Node = step.Of.Server
	}
	return &t
}

func (c Case) change(step model.Step) result.Trial {
	setting := func(name, value string) result.Trial { return result.Trial{Settings: map[string]string{name: value}} }
	if found := c.mended(step); found != nil {
		if t := why.Trial(*found); t != nil {
			return *t
		}
		if found.Kind != result.LargeResult {
			return c.rehearsal(result.Cheap, step.Statement)
		}
	}
	switch step.Remedy {
	case resource.LockLast, resource.WorkBeforeLock:
		if !c.Statement(step.Statement).Writes {
			return result.Trial{Obstacle: "The service reads what the locking statement returns, so the tap cannot hold it back."}
		}
		if len(step.Objects) > 0 {
			return result.Trial{Obstacle: "It moves several statements, which are tried one after another."}
		}
		return c.rehearsal(result.LockLast, step.Statement)
	case resource.SpreadRow, resource.DropTableLock, resource.KeyAdvisoryLock:
		return c.rehearsal(result.Drop, step.Of.Statement)
	case resource.MoveNotify:
		if sites := c.Sites(func(g study.Stage) bool { return c.Statement(g.ID).Notify }); len(sites) > 0 {
			return c.rehearsal(result.Drop, sites[0].ID)
		}
	case resource.CheaperStatement, resource.Index:
		return c.rehearsal(result.Cheap, step.Statement)
	case resource.AsyncCommit:
		return setting("synchronous_commit", "off")
	case resource.NearerStandby:
		return setting("synchronous_commit", "local")
	case resource.LowerCommitDelay:
		return setting("commit_delay", "0")
	case resource.WorkMem:
		return setting("work_mem", fmt.Sprintf("%.0fkB", math.Ceil(c.enoughWorkMemBytes()/1024)))
	case resource.RaisePool, resource.MoreProcesses:
		return result.Trial{Replicas: math.Ceil(step.Count / step.Of.Capacity)}
	case resource.MoreWorkers:
		return result.Trial{Replicas: 2}
	case resource.PoolerBeside:
		return result.Trial{Pooler: true}
	}
	if step.Hardware {
		return result.Trial{Obstacle: "It takes more hardware."}
	}
	return result.Trial{Obstacle: cmp.Or(obstacles[step.Remedy], "It is a change to the service that the tap cannot act out.")}
}

var obstacles = map[model.Remedy]string{
	resource.CalmBackground:     "It is a change to other work than the requests'.",
	resource.ShortenBackground:  "It is a change to other work than the requests'.",
	resource.RaisePooler:        "It is a change to your pooler's settings.",
	resource.RaisePoolerClients: "It is a change to your pooler's settings.",
	resource.MorePoolers:        "It is a change to your pooler's settings.",
	resource.RaiseQuota:         "It takes a restart, or a change to the role or the database.",
	resource.SharedBuffers:      "It takes a restart of the server.",
	resource.WALBuffers:         "It takes a restart of the server.",
}

func (c Case) rehearsal(kind result.RehearsalKind, id record.StatementID) result.Trial {
	statement := c.Statement(id)
	if statement.Text == "" || statement.Partial {
		return result.Trial{Obstacle: "The statement's whole text is not known."}
	}
	return result.Trial{Rehearsal: &result.Rehearsal{Kind: kind, Statement: statement.Text}}
}
