package systems

import (
	"io"
	"net"
	"time"
)

// link is a narrow way to a server: what the server sends passes at a fixed rate.
// Each connection ends when either of its ends does.
type link struct{ listener net.Listener }

func openLink(server string, bytesPerSecond int) (link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return link{}, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go carry(client, server, bytesPerSecond)
		}
	}()
	return link{listener}, nil
}

func (l link) port() int    { return l.listener.Addr().(*net.TCPAddr).Port }
func (l link) close() error { return l.listener.Close() }

func carry(client net.Conn, address string, bytesPerSecond int) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	copyAtRate(client, server, bytesPerSecond)
}

// copyAtRate makes up for a sleep that ran a little late, but saves up no more
// than that while it is idle.
func copyAtRate(to io.Writer, from io.Reader, bytesPerSecond int) {
	const slack = 5 * time.Millisecond
	var due time.Time
	buffer := make([]byte, 8192)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if earliest := time.Now().Add(-slack); due.Before(earliest) {
			due = earliest
		}
		due = due.Add(time.Duration(n) * time.Second / time.Duration(bytesPerSecond))
		time.Sleep(time.Until(due))
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
