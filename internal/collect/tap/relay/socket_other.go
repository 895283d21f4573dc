//go:build !linux

package relay

import (
	"io"
	"net"
)

func pump(from net.Conn, handle forward) error { return pumpAny(from, handle) }

func writerTo(conn net.Conn) io.Writer { return conn }
