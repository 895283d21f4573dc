package main

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/proc"
)

// host is where a child runs: a network namespace, in which each child also gets
// a PID namespace of its own. The zero value is this program's, on loopback.
type host struct {
	ip string
	// holder is a process in the namespace, which has no name and ends with it.
	holder int
}

// hosts is where the parts of a case run. The database is on this program's.
type hosts struct {
	service, database, tool host
	// exported is set when the tool is to read the CPU of the first two.
	exported bool
}

// ownProcesses runs a command that sees no process but its own descendants.
var ownProcesses = []string{"unshare", "--pid", "--fork", "--mount-proc", "--kill-child"}

func (h host) apart() bool { return h.ip != "" }

func (h host) address(port int) string {
	if !h.apart() {
		return loopback(port)
	}
	return net.JoinHostPort(h.ip, strconv.Itoa(port))
}

// reach points a DSN of this program's at the host.
func (h host) reach(dsn string) string {
	if !h.apart() {
		return dsn
	}
	return strings.Replace(dsn, "@127.0.0.1:", "@"+h.ip+":", 1)
}

// enter is what goes before a command for it to use the host's network.
func (h host) enter() []string {
	if h.holder == 0 {
		return nil
	}
	return []string{"nsenter", "--target", strconv.Itoa(h.holder), "--net"}
}

// command returns the one that runs args on the host.
func (h host) command(args ...string) []string {
	if h.holder == 0 {
		return args
	}
	return slices.Concat(h.enter(), ownProcesses, args)
}

// configure runs commands of iproute2 on the host.
func (h host) configure(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		var output proc.Tail
		args := slices.Concat(h.enter(), []string{"ip"}, strings.Fields(command))
		if err := proc.Run(ctx, proc.Command{Args: args, Stderr: &output}); err != nil {
			return fmt.Errorf("ip %s: %w%s", command, err, &output)
		}
	}
	return nil
}

// layOut makes two more hosts, and gives each pair of the three a link. This
// program must be in a network namespace of its own, so that the addresses are
// nobody else's and nothing leads out. They last until stop, even on an error.
func layOut(ctx context.Context, exported bool) (h hosts, stop func(), err error) {
	h = hosts{database: host{ip: "10.0.0.1"}, service: host{ip: "10.0.0.2"}, tool: host{ip: "10.0.0.3"}, exported: exported}
	var started []*process
	stop = func() {
		for _, p := range started {
			p.stop()
		}
	}
	for _, other := range []*host{&h.service, &h.tool} {
		p, err := startProcess("a network namespace", []string{"unshare", "--net", "sh", "-c", "echo " + readyNews + "; exec sleep infinity"}, nil)
		if err != nil {
			return h, stop, err
		}
		started, other.holder = append(started, p), p.child.PID()
		if err := p.awaitNews(ctx, readyNews); err != nil {
			return h, stop, err
		}
	}
	for i, pair := range [][2]host{{h.database, h.service}, {h.database, h.tool}, {h.service, h.tool}} {
		if err := join(ctx, "veth"+strconv.Itoa(i), pair[0], pair[1]); err != nil {
			return h, stop, err
		}
	}
	if exported {
		exporter, err := startExporter(ctx, h.database)
		if err != nil {
			return h, stop, err
		}
		started = append(started, exporter)
	}
	return h, stop, nil
}

func join(ctx context.Context, device string, a, b host) error {
	if err := a.configure(ctx, fmt.Sprintf("link add %s type veth peer name %[1]s netns %d", device, b.holder)); err != nil {
		return err
	}
	for _, ends := range [][2]host{{a, b}, {b, a}} {
		address := fmt.Sprintf("address add %s peer %s dev %s", ends[0].ip, ends[1].ip, device)
		if err := ends[0].configure(ctx, "link set lo up", address, "link set "+device+" up"); err != nil {
			return err
		}
	}
	return nil
}
