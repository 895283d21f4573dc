// Package broker owns the tours service's messaging: an embedded NATS
// JetStream server, and a work queue with its consumer on that or any other
// server. It knows nothing of what the messages mean.
package broker

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// AnyPort asks for a free port.
const AnyPort = server.RANDOM_PORT

const (
	loopback     = "127.0.0.1"
	startTimeout = 15 * time.Second
	memoryBytes  = 256 << 20
)

// Server is a NATS server with JetStream inside this process.
type Server struct {
	nats *server.Server
	dir  string
}

// Listen starts a server that several processes can share, on loopback.
func Listen(port, monitorPort int) (*Server, error) {
	return start(&server.Options{Host: loopback, Port: port, HTTPHost: loopback, HTTPPort: monitorPort})
}

func start(options *server.Options) (*Server, error) {
	// JetStream wants a folder even when its streams stay in memory.
	dir, err := os.MkdirTemp("", "chokepoint-broker-")
	if err != nil {
		return nil, fmt.Errorf("start the broker: %w", err)
	}
	options.JetStream, options.StoreDir, options.JetStreamMaxMemory = true, dir, memoryBytes
	options.NoSigs = true
	nats, err := server.NewServer(options)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the broker: %w", err), os.RemoveAll(dir))
	}
	s := &Server{nats, dir}
	log := &fatalLog{}
	nats.SetLogger(log, false, false)
	nats.Start()
	if err := log.first(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the broker: %w", err), s.Close())
	}
	if !nats.ReadyForConnections(startTimeout) {
		return nil, errors.Join(fmt.Errorf("the broker was not ready after %v", startTimeout), s.Close())
	}
	return s, nil
}

// URL is where clients connect.
func (s *Server) URL() string { return s.nats.ClientURL() }

// MonitorURL serves JSON whose "messages" is the depth of the queue.
func (s *Server) MonitorURL() string { return "http://" + s.nats.MonitorAddr().String() + "/jsz" }

// Close stops the server and forgets its messages.
func (s *Server) Close() error {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
	return os.RemoveAll(s.dir)
}
