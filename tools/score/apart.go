package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/subject"
	"github.com/chokepoint/chokepoint/tools/score/systems"
)

// With -apart the scorer runs itself again, as the first process of new PID and
// network namespaces. Those are the database's host, and all else is made within
// them: the kernel removes it when that process ends, however it does.
const (
	// insideCommand is the hidden sub-command of that second run.
	insideCommand = "inside"
	exporterPort  = 9100
	// leaveGrace is time for it to stop a case and PostgreSQL, and print its totals.
	leaveGrace = 30 * time.Second
)

// apartSets have cases that ask nothing of their hosts.
var apartSets = []string{faults.Catalogue, faults.NewShapes, faults.Mixes}

// errReported ends the scorer after the second run has said why.
var errReported = errors.New("the run in namespaces failed")

func checkApart(opts options) error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return errors.New("-apart makes PID and network namespaces, which takes root on Linux; run it with sudo, or leave it out")
	}
	for _, program := range []string{"unshare", "nsenter", "ip"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("-apart needs %s; install util-linux and iproute2", program)
		}
	}
	if _, installed := systems.Exporter(""); opts.cpu && !installed {
		return errors.New("-apart needs node_exporter; run scripts/install-test-tools, or give -cpu=false")
	}
	return nil
}

// goInside is given the binary, as no module can be fetched in there.
func goInside(ctx context.Context, opts options, binary string, out io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	isolate := slices.Concat(ownProcesses, []string{"--net"})
	var output proc.Tail
	if err := proc.Run(ctx, proc.Command{Args: slices.Concat(isolate, []string{"true"}), Stderr: &output}); err != nil {
		return fmt.Errorf("-apart cannot make namespaces here; a container needs CAP_SYS_ADMIN and CAP_NET_ADMIN: %w%s", err, &output)
	}
	inside, err := proc.Start(proc.Command{
		Args: slices.Concat(isolate, []string{self, insideCommand, "-bin", binary}, opts.args), Stdout: out, Stderr: os.Stderr,
	})
	if err != nil {
		return err
	}
	select {
	case <-inside.Done():
	case <-ctx.Done():
		inside.Stop(leaveGrace)
	}
	if inside.Err() != nil {
		return errReported
	}
	return nil
}

// admit lets the other hosts log in to the server.
func admit(ctx context.Context, server *pglocal.Server) error {
	rules := "host all all 127.0.0.1/32 scram-sha-256\nhost all all 10.0.0.0/24 scram-sha-256\n"
	if err := os.WriteFile(filepath.Join(server.DataDir(), "pg_hba.conf"), []byte(rules), 0o600); err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, server.DSN("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "SELECT pg_reload_conf()")
	return err
}

// startExporter runs node_exporter on the database's host. No namespace divides
// the cores, so it tells of the whole machine.
func startExporter(ctx context.Context, h host) (*process, error) {
	address := h.address(exporterPort)
	args, _ := systems.Exporter(address)
	exporter, err := startProcess("node_exporter", args, nil)
	if err != nil {
		return nil, err
	}
	return exporter, exporter.awaitListener(ctx, address)
}

// flags are what a user would add for a service and a database on other hosts.
func (h hosts) flags(form subject.Form, servicePort int) []string {
	switch {
	case !h.service.apart():
		return nil
	case !h.exported || form == subject.Fixed:
		return []string{"--yes"}
	}
	return []string{
		"--yes",
		"--cpu", record.NodeService + "=http://" + h.service.address(servicePort) + metricsPath,
		"--cpu", record.NodeDatabase + "=http://" + h.database.address(exporterPort) + metricsPath,
	}
}
