package systems

import (
	"context"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// Exporter returns the command that runs node_exporter, if that is installed. It
// has only the collectors that tell of the machine and its cores: the rest would
// take their own share of those.
func Exporter(address string) (args []string, installed bool) {
	program, installed := testtools.Find("prometheus-node-exporter")
	return []string{
		program, "--web.listen-address", address,
		"--collector.disable-defaults", "--collector.cpu", "--collector.stat", "--collector.uname",
	}, installed
}

func (s *site) startExporter(ctx context.Context) (address string, err error) {
	if address, err = freeAddress(); err != nil {
		return "", err
	}
	args, _ := Exporter(address)
	return address, s.listen(ctx, "node_exporter", address, proc.Command{Args: args})
}
