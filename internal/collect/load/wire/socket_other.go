//go:build !linux

package wire

import "net"

func newStream(conn net.Conn) stream { return portableStream{conn} }

func unacknowledged(net.Conn) (bytes int, known bool) { return 0, false }
