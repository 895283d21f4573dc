package proc

import (
	"fmt"
	"net"
	"slices"
	"sync"
)

// recentPorts holds the last ports handed out. A child binds its port a moment
// later, and until then the kernel is free to offer it again.
var recentPorts struct {
	sync.Mutex
	ports [256]int
	next  int
}

// FreePort returns a TCP port on loopback that nothing listens on.
func FreePort() (int, error) {
	recentPorts.Lock()
	defer recentPorts.Unlock()
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return 0, fmt.Errorf("find a free port: %w", err)
		}
		defer listener.Close() // held until then, so that a retry gets another
		port := listener.Addr().(*net.TCPAddr).Port
		if !slices.Contains(recentPorts.ports[:], port) {
			recentPorts.ports[recentPorts.next] = port
			recentPorts.next = (recentPorts.next + 1) % len(recentPorts.ports)
			return port, nil
		}
	}
}
