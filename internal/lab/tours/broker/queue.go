package broker

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamName   = "TOURS"
	subject      = "tours.created"
	consumerName = "dispatch"
	// maxQueueBytes bounds a backlog; past it, publishing fails.
	maxQueueBytes = 64 << 20
)

// Queue is a work queue: a message stays in it until one consumer, in any
// process that shares the server, has handled it.
type Queue struct {
	embedded  *Server // nil when the server is someone else's
	conn      *nats.Conn
	js        jetstream.JetStream
	consuming jetstream.ConsumeContext
}

// Open joins the queue on the server at address, or on a private server if
// address is empty, and calls handle for each message that this process gets.
func Open(ctx context.Context, address string, handle func(message []byte)) (*Queue, error) {
	q := &Queue{}
	if err := q.connect(address); err != nil {
		return nil, errors.Join(err, q.Close())
	}
	if err := q.consume(ctx, handle); err != nil {
		return nil, errors.Join(fmt.Errorf("set up the queue (is JetStream enabled on the broker?): %w", err), q.Close())
	}
	return q, nil
}

func (q *Queue) connect(address string) (err error) {
	options := []nats.Option{nats.Name("tours"), nats.MaxReconnects(-1)}
	if address == "" {
		if q.embedded, err = start(&server.Options{DontListen: true}); err != nil {
			return err
		}
		options = append(options, nats.InProcessServer(q.embedded.nats))
	}
	q.conn, err = nats.Connect(address, options...)
	var malformed *url.Error
	if errors.As(err, &malformed) { // its text repeats the URL, password included
		return errors.New("the broker's address is not a URL like nats://localhost:4222")
	}
	if err != nil {
		return fmt.Errorf("connect to the broker: %w", err)
	}
	q.js, err = jetstream.New(q.conn)
	return err
}

func (q *Queue) consume(ctx context.Context, handle func([]byte)) error {
	// Creating a stream or consumer that exists with the same settings succeeds,
	// so replicas may race here.
	stream, err := q.js.CreateStream(ctx, jetstream.StreamConfig{
		Name:      streamName,
		Subjects:  []string{subject},
		Retention: jetstream.WorkQueuePolicy,
		Storage:   jetstream.MemoryStorage,
		MaxBytes:  maxQueueBytes,
		Discard:   jetstream.DiscardNew,
	})
	if err != nil {
		return err
	}
	consumer, err := stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: consumerName, AckPolicy: jetstream.AckExplicitPolicy,
	})
	if err != nil {
		return err
	}
	q.consuming, err = consumer.Consume(func(m jetstream.Msg) {
		handle(m.Data())
		_ = m.Ack() // without it the message is delivered again
	})
	return err
}

// Publish returns once the broker has stored message.
func (q *Queue) Publish(ctx context.Context, message []byte) error {
	_, err := q.js.Publish(ctx, subject, message)
	return err
}

// Counts is the state of the queue, over all processes that share it.
type Counts struct {
	// Depth is the messages published and not yet handled.
	Depth     uint64 `json:"depth"`
	Published uint64 `json:"published"`
}

// Counts asks the broker for the state of the queue.
func (q *Queue) Counts(ctx context.Context) (Counts, error) {
	stream, err := q.js.Stream(ctx, streamName)
	if err != nil {
		return Counts{}, err
	}
	state := stream.CachedInfo().State
	return Counts{Depth: state.Msgs, Published: state.LastSeq}, nil
}

// Connected reports whether the broker is within reach.
func (q *Queue) Connected() bool { return q.conn.IsConnected() }

// Close leaves the queue, and stops its server if that is private.
func (q *Queue) Close() error {
	if q.consuming != nil {
		q.consuming.Stop()
		<-q.consuming.Closed()
	}
	if q.conn != nil {
		q.conn.Close()
	}
	if q.embedded != nil {
		return q.embedded.Close()
	}
	return nil
}
