package report

import (
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

func TestACheckSaysWhatIsSeenOfEachNodeAndWhatToAdd(t *testing.T) {
	var text strings.Builder
	err := CheckText(&text, &result.Check{Nodes: []result.CheckedNode{
		{Name: "service", Kind: result.NodeService, Address: "http://shop", Watched: true, Add: "--cpu service=URL"},
		{
			Name: "standby-1", Kind: result.NodeStandby, What: "shop on PostgreSQL 16.4, as app", Address: "replica:5432", Watched: true,
			CPUEndpoints: []result.CPUEndpoint{{URL: "http://replica:9100/metrics", What: "the whole host"}},
		},
		{Kind: result.NodePooler, What: "a pooler", Address: "pooler:6432", Add: "--pooler DSN"},
	}})
	const want = `Nodes
  service      at http://shop
               CPU: not seen; add --cpu service=URL
  standby-1    standby, shop on PostgreSQL 16.4, as app, at replica:5432
               activity: its own role's only; pg_stat_statements: not there
               CPU: the whole host, from http://replica:9100/metrics
  not watched  a pooler, at pooler:6432
               add --pooler DSN
`
	if err != nil || !strings.HasSuffix(text.String(), want) {
		t.Errorf("got %v:\n%s", err, &text)
	}
}
