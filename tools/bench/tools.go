//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// job is a closed loop that every tool can run: as fast as its connections allow.
type job struct {
	path        string
	connections int
	length      time.Duration
}

func (j job) users() string { return strconv.Itoa(j.connections) }

// tool is a load generator, set up to do the least that it can with a reply.
type tool struct {
	name string
	run  func(*bench, context.Context, job) (sample, error)
}

// The places in tools of those that targets refer to.
const (
	ours = iota
	wrk
	k6
)

var tools = []tool{
	ours: {"chokepoint", func(b *bench, ctx context.Context, j job) (sample, error) {
		return b.chokepoint(ctx, j.path, j.length, "--users", j.users())
	}},
	wrk: {"wrk", (*bench).wrk},
	k6:  {"k6", (*bench).k6},
	{"hey", (*bench).hey},
	{"vegeta", (*bench).vegeta},
}

func (b *bench) contender(t tool, j job) contender {
	return func(ctx context.Context) (sample, error) {
		s, err := t.run(b, ctx, j)
		if err == nil && s.requests == 0 {
			err = fmt.Errorf("%s reported no successful request", t.name)
		}
		s.length = j.length
		return s, err
	}
}

// runFolder is chokepoint's --out, which each run overwrites.
func (b *bench) runFolder() string { return filepath.Join(b.dir, "run") }

func (b *bench) chokepoint(ctx context.Context, path string, length time.Duration, flags ...string) (sample, error) {
	args := []string{"run", b.nginx.url + path, "--json", "--out", b.runFolder(), "--warmup=0s", "--duration", length.String()}
	output, s, err := b.execute(ctx, b.binary, append(args, flags...)...)
	if err != nil {
		return s, err
	}
	var r result.Result
	if err := json.Unmarshal(output, &r); err != nil {
		return s, err
	}
	if len(r.Steps) != 1 || r.Steps[0].OK == 0 || r.Steps[0].OK != r.Steps[0].Scheduled {
		return s, fmt.Errorf("not all of chokepoint's requests succeeded: %s %v", r.Verdict.Summary, r.Warnings)
	}
	s.length, s.requests, s.p99MS = length, float64(r.Steps[0].OK), r.Steps[0].LatencyMS.P99
	var lag record.Histogram
	err = record.ReadFiles([]string{b.runFolder()}, func(r record.Record) {
		if r.Load != nil {
			lag.Merge(r.Load.Lag)
		}
	})
	s.lagP50MS, s.lagP99MS = 1000*lag.Quantile(0.5).Seconds(), 1000*lag.Quantile(0.99).Seconds()
	return s, err
}

// countIn returns the number that pattern's group finds in output, or 0.
func countIn(output []byte, pattern string) float64 {
	match := regexp.MustCompile(pattern).FindSubmatch(output)
	if match == nil {
		return 0
	}
	n, _ := strconv.ParseFloat(string(match[1]), 64) // the group holds digits
	return n
}

// One thread is wrk at its cheapest for each request.
func (b *bench) wrk(ctx context.Context, j job) (sample, error) {
	output, s, err := b.execute(ctx, "wrk", "-t1", "-c", j.users(), "-d", fmt.Sprint(j.length.Seconds()), b.nginx.url+j.path)
	s.requests = countIn(output, `(\d+) requests in`) - countIn(output, `Non-2xx or 3xx responses: (\d+)`)
	return s, err
}

func (b *bench) hey(ctx context.Context, j job) (sample, error) {
	output, s, err := b.execute(ctx, "hey", "-c", j.users(), "-z", j.length.String(), b.nginx.url+j.path)
	s.requests = countIn(output, `\[200\]\s+(\d+) responses`)
	return s, err
}

// vegeta's report is a second process, which is not charged to it.
func (b *bench) vegeta(ctx context.Context, j job) (sample, error) {
	if err := os.WriteFile(filepath.Join(b.dir, "targets"), []byte("GET "+b.nginx.url+j.path+"\n"), 0o600); err != nil {
		return sample{}, err
	}
	_, s, err := b.execute(ctx, "vegeta", "attack", "-targets=targets", "-output=attack.bin", "-max-body=0",
		"-rate=0", "-workers", j.users(), "-max-workers", j.users(), "-duration", j.length.String())
	if err != nil {
		return s, err
	}
	output, _, err := b.execute(ctx, "vegeta", "report", "-type=json", "attack.bin")
	s.requests = countIn(output, `"200":(\d+)`)
	return s, err
}

const k6Script = `import http from "k6/http";
export const options = {discardResponseBodies: true};
export default function () { http.get(%q); }
// http_req_failed is a rate, whose "fails" are the requests that did not fail.
export function handleSummary(data) { return {stdout: "ok " + data.metrics.http_req_failed.values.fails}; }
`

func (b *bench) k6(ctx context.Context, j job) (sample, error) {
	if err := os.WriteFile(filepath.Join(b.dir, "script.js"), fmt.Appendf(nil, k6Script, b.nginx.url+j.path), 0o600); err != nil {
		return sample{}, err
	}
	output, s, err := b.execute(ctx, "k6", "run", "--no-usage-report", "--address=127.0.0.1:0", "--quiet",
		"--vus", j.users(), "--duration", j.length.String(), "script.js")
	s.requests = countIn(output, `ok (\d+)`)
	return s, err
}
