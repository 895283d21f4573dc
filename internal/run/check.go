package run

import (
	"context"
	"slices"

	"github.com/chokepoint/chokepoint/internal/result"
)

// Check opens all that a run would, and sends each request once.
func Check(ctx context.Context, config Config) (*result.Check, error) {
	s, err := open(ctx, config)
	if err != nil {
		return nil, err
	}
	defer s.release()
	replies, err := s.engine.Check(ctx)
	if err != nil {
		return nil, err
	}
	check := &result.Check{Format: result.Format, Warnings: slices.Clone(config.Scenario.Warnings)}
	for _, r := range replies {
		reply := result.Reply{
			Name: r.Name, Method: r.Method, URL: r.URL, Setup: r.Setup, Status: r.Status, Headers: []string{},
			Body: string(r.Body), LatencyMS: 1000 * r.Latency.Seconds(), Error: r.Error,
		}
		for _, h := range r.Headers {
			reply.Headers = append(reply.Headers, h.Name+": "+h.Value)
		}
		check.Replies = append(check.Replies, reply)
	}
	if s.sampler != nil {
		server := s.sampler.Server()
		check.Database = describe(server)
		check.MissingGrant, check.StatStatements = s.sampler.Grant(), server.StatStatements
	}
	check.Nodes = s.checkNodes(ctx)
	for _, warning := range s.takeWarnings(false) {
		check.Warnings = append(check.Warnings, warning.Text)
	}
	return check, nil
}
