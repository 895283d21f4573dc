//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/units"
)

// parts each print a table, and return the targets that it bears on.
var parts = []struct {
	name    string
	measure func(context.Context, *bench) ([]target, error)
}{
	{"requests", smallReplies},
	{"bytes", largeReplies},
	{"lag", scheduleLag},
	{"freeze", frozenServer},
	{"connections", manyConnections},
	{"length", longRun},
	{"templates", templatedBody},
	{"data", largeData},
	{"body", largeBody},
	{"import", importedLog},
}

const (
	connections = 64
	fixedRate   = "--rate=10000"
)

// sideBySide gives every tool the same job, and prints their costs.
func (b *bench) sideBySide(ctx context.Context, title, unit string, perRequest float64, j job) ([]samples, error) {
	var contenders []contender
	for _, t := range tools {
		contenders = append(contenders, b.contender(t, j))
	}
	all, err := interleave(ctx, b.rounds, contenders...)
	if err != nil {
		return nil, err
	}
	printHeading(b.out, fmt.Sprintf("%s, %d connections, %v", title, j.connections, j.length),
		"tool", unit+"/s", "CPU µs per "+unit, "× wrk's", "resident MB")
	for i, rounds := range all {
		printRow(b.out, tools[i].name, perRequest*rounds.median(sample.perSecond), rounds.median(sample.microsEach)/perRequest,
			ratio(sample.microsEach, rounds, all[wrk]), rounds.median(sample.peakResident))
	}
	return all, nil
}

func ratio(figure func(sample) float64, of, to samples) float64 {
	return of.median(figure) / to.median(figure)
}

func smallReplies(ctx context.Context, b *bench) ([]target, error) {
	all, err := b.sideBySide(ctx, "Small replies", "request", 1, job{smallPath, connections, b.seconds(2)})
	if err != nil {
		return nil, err
	}
	return []target{
		{"CPU per request, against wrk's", "×", ratio(sample.microsEach, all[ours], all[wrk]), 1},
		{"CPU per request, against k6's", "×", ratio(sample.microsEach, all[ours], all[k6]), 0.2},
		{"Resident memory at 64 connections", " MB", all[ours].median(sample.peakResident), 40},
	}, nil
}

func largeReplies(ctx context.Context, b *bench) ([]target, error) {
	all, err := b.sideBySide(ctx, fmt.Sprintf("Replies of %d MB", largeMB), "MB", largeMB, job{largePath, connections, b.seconds(2)})
	if err != nil {
		return nil, err
	}
	return []target{{"CPU per MB of response, against wrk's", "×", ratio(sample.microsEach, all[ours], all[wrk]), 0.75}}, nil
}

func scheduleLag(ctx context.Context, b *bench) ([]target, error) {
	all, err := interleave(ctx, b.rounds, func(ctx context.Context) (sample, error) {
		return b.chokepoint(ctx, smallPath, b.seconds(1), fixedRate)
	})
	if err != nil {
		return nil, err
	}
	median := all[0].median(func(s sample) float64 { return s.lagP50MS })
	printHeading(b.out, "Lag behind a schedule of 10,000 requests a second", "tool", "median ms", "p99 ms")
	printRow(b.out, tools[ours].name, median, all[0].median(func(s sample) float64 { return s.lagP99MS }))
	return []target{{"Median lag at 10,000 requests a second", " ms", median, 0.1}}, nil
}

// p99AfterFreeze is what a client on schedule must see. The slowest hundredth of
// a run's requests are the first to fall due in the freeze, and the last of them
// waits for the rest of it.
func p99AfterFreeze(freeze, run time.Duration) time.Duration { return freeze - run/100 }

// The run's length is fixed: in one long enough, p99 would miss the freeze.
func frozenServer(ctx context.Context, b *bench) ([]target, error) {
	const length = 3 * time.Second
	all, err := interleave(ctx, b.rounds, func(ctx context.Context) (sample, error) {
		var frozen time.Duration
		thawed := make(chan error)
		time.AfterFunc(time.Second, func() {
			var err error
			frozen, err = b.nginx.freeze(time.Second)
			thawed <- err
		})
		s, err := b.chokepoint(ctx, smallPath, length, fixedRate, fmt.Sprint("--connections=", connections))
		err = errors.Join(err, <-thawed)
		s.truthMS = 1000 * p99AfterFreeze(frozen, length).Seconds()
		return s, err
	})
	if err != nil {
		return nil, err
	}
	percentOff := all[0].median(func(s sample) float64 { return 100 * math.Abs(s.p99MS/s.truthMS-1) })
	printHeading(b.out, fmt.Sprintf("A freeze of 1s in %v at 10,000 requests a second, %d connections", length, connections),
		"tool", "p99 ms", "true p99 ms", "error %")
	printRow(b.out, tools[ours].name, all[0].median(func(s sample) float64 { return s.p99MS }),
		all[0].median(func(s sample) float64 { return s.truthMS }), percentOff)
	return []target{{"Error of p99 after a freeze", "%", percentOff, 3}}, nil
}

// alone gives chokepoint each job, and prints its memory, which one round shows.
func (b *bench) alone(ctx context.Context, title string, jobs ...job) ([]samples, error) {
	var contenders []contender
	for _, j := range jobs {
		contenders = append(contenders, b.contender(tools[ours], j))
	}
	all, err := interleave(ctx, 1, contenders...)
	if err != nil {
		return nil, err
	}
	printHeading(b.out, title, "chokepoint", "request/s", "resident MB")
	for i, j := range jobs {
		printRow(b.out, fmt.Sprintf("%s connections, %v", units.Integer(int64(j.connections)), j.length),
			all[i].median(sample.perSecond), all[i].median(sample.peakResident))
	}
	return all, nil
}

func manyConnections(ctx context.Context, b *bench) ([]target, error) {
	all, err := b.alone(ctx, "Many connections", job{smallPath, 10_000, b.seconds(2)})
	if err != nil {
		return nil, err
	}
	return []target{{"Resident memory at 10,000 connections", " MB", all[0].median(sample.peakResident), 400}}, nil
}

func longRun(ctx context.Context, b *bench) ([]target, error) {
	all, err := b.alone(ctx, "A longer run", job{smallPath, connections, b.seconds(1)}, job{smallPath, connections, b.seconds(10)})
	if err != nil {
		return nil, err
	}
	return []target{{"Memory of a run ten times as long", "×", ratio(sample.peakResident, all[1], all[0]), 1.5}}, nil
}

// orderBody returns about 5 KB of JSON with three values in it.
func orderBody(id, sequence, tenant string) string {
	const line = `{"sku": "AB-1234-XY", "quantity": 3, "price": 19.99, "note": "leave it with the neighbour if out"}`
	return fmt.Sprintf(`{"id": "%s", "sequence": %s, "tenant": %s, "lines": [%s]}`, id, sequence, tenant, strings.Repeat(line+", ", 49)+line)
}

func templatedBody(ctx context.Context, b *bench) ([]target, error) {
	posting := func(body string) contender {
		return func(ctx context.Context) (sample, error) {
			return b.chokepoint(ctx, smallPath, b.seconds(1), fmt.Sprint("--users=", connections), "-d", body)
		}
	}
	all, err := interleave(ctx, b.rounds,
		posting(orderBody("7c9e6679-7425-40de-944b-e07fc1f90ae7", "12345", "500")),
		posting(orderBody("{{uuid}}", "{{seq}}", "{{int 1 1000}}")))
	if err != nil {
		return nil, err
	}
	printHeading(b.out, fmt.Sprintf("A JSON body of 5 KB, %d connections", connections), "body", "request/s", "CPU µs per request", "× the fixed one's")
	for i, name := range []string{"fixed", "with three templates"} {
		printRow(b.out, name, all[i].median(sample.perSecond), all[i].median(sample.microsEach), ratio(sample.microsEach, all[i], all[0]))
	}
	return []target{{"CPU per request of a templated body, against a fixed one", "×", ratio(sample.microsEach, all[1], all[0]), 2}}, nil
}
