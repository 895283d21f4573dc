package resource

import (
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// A bound on connections, whose it is, and its remedies.
const (
	ConnectionLimit model.Kind = "connection-limit"

	RoleQuota     model.Sign = "role"
	DatabaseQuota model.Sign = "database"
	ServerQuota   model.Sign = "server"

	RaiseQuota model.Remedy = "raise-quota"
	UnderQuota model.Remedy = "under-quota"
)

// quota is one bound on connections, and the most that were seen under it.
type quota struct {
	sign        model.Sign
	name        string
	limit, most int
}

// connectionLimit describes a server, a database or a role that has no more
// connections to give, while the service wants more.
func connectionLimit(s *study.Study) []model.Resource {
	if s.Run.Server == nil {
		return nil
	}
	refused, churn := s.Refusing() || s.FailingAnyway() || s.Top.Tap.Errors[study.TooManyConnections] > 0, s.Churn(s.Top)
	clients := s.Clients()
	ours := s.MostConnections(func(c record.Client) bool { return slices.Contains(clients, c) })
	for _, q := range quotas(s) {
		// Short-lived connections are rarely all in one sample. A count well over
		// the limit belongs to a superuser, whom it does not bind.
		room := q.limit - max(q.most-ours, 0)
		full := q.most >= q.limit && (refused || allBusy(s) >= marks.Half) || refused && float64(ours) >= marks.OneKey*float64(room) && churn >= marks.SomeChurn
		if q.limit <= 0 || !full || q.most > q.limit+marks.EdgeRequests {
			continue
		}
		size := float64(q.limit)
		if inUse := s.Top.Connections.InUse; inUse >= 1 && churn < marks.SomeChurn {
			size = min(size, math.Round(inUse))
		}
		r := connections(s, model.ID{Kind: ConnectionLimit}, result.ConnectionLimit, size)
		r.Node, r.Sure, r.Full, r.Sign, r.Stretch = model.Database, 1, 1, q.sign, 0
		r.Claims = append(r.Claims, model.Quota)
		if s.FailingAnyway() {
			r.Traits |= model.Guard
		}
		r.Fixes = []model.Fix{
			{Remedy: RaiseQuota, Objects: []string{q.name}, Count: float64(q.limit), Change: removal(r.ID, model.ID{Kind: Pool})},
			{Remedy: UnderQuota},
		}
		return []model.Resource{r}
	}
	return nil
}

// quotas lists the bounds that apply to the service's connections. The sampler
// is in no sample, but it counts against them.
func quotas(s *study.Study) []quota {
	server := s.Run.Server
	var quotas []quota
	for _, ours := range s.Clients() {
		quotas = append(quotas, quota{
			RoleQuota, ours.Role, server.RoleLimits[ours.Role],
			s.MostConnections(func(c record.Client) bool { return c.Role == ours.Role }) + int(sureIf(ours.Role == server.Role, 1)),
		}, quota{
			DatabaseQuota, ours.Database, server.DatabaseLimits[ours.Database],
			s.MostConnections(func(c record.Client) bool { return c.Database == ours.Database }) + int(sureIf(s.InWatchedDatabase(ours), 1)),
		})
	}
	usable, all := s.UsableConnections(), s.MostConnections(func(record.Client) bool { return true })+1
	if all > usable { // superusers may take the reserved ones
		usable = int(s.Setting("max_connections"))
	}
	return append(quotas, quota{ServerQuota, "", usable, all})
}
