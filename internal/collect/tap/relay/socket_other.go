//go:build !linux

package relay

import (
	"context"
	"io"
	"net"
)

func pump(from net.Conn, handle forward) error { return pumpAny(from, handle) }

func writerTo(conn net.Conn) io.Writer { return conn }

// Only Linux has lanes.
type lane struct{}

func openLane() *lane                               { return nil }
func (*lane) close()                                {}
func (*lane) carry(context.Context, *link) handover { return handover{} }
