// Package run owns one measured run: its clock, its collectors, its recording
// and their clean-up. It runs the steps that it is told to, and never judges
// them. Live views read its stream of records.
package run

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/gauge"
	"github.com/chokepoint/chokepoint/internal/collect/host"
	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/collect/pgstat"
	"github.com/chokepoint/chokepoint/internal/collect/remotecpu"
	"github.com/chokepoint/chokepoint/internal/collect/tap"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/service"
)

// Config describes a run.
type Config struct {
	// Scenario has no requests when the load is someone else's.
	Scenario *scenario.Scenario
	// OutDir gets the recording and the replicas' logs; "" keeps no files.
	OutDir  string
	Redact  bool
	Version string
	// Observe, if set, gets every record, one at a time and in order.
	Observe record.Sink
	// Notes, if set, gets what the user should know before the result.
	Notes io.Writer
	// Shard, if set, is the part of the load that this run sends.
	Shard *record.Shard
	// Log, if set, gets the recording as lines of text.
	Log io.Writer

	// earlier is the session that this one follows, if any; see HandOver.
	earlier *Session
}

// Session is a run under way. Call one method at a time.
type Session struct {
	config Config
	// failed ends when the run cannot go on: the disk is full, or the service died.
	failed context.Context
	fail   context.CancelCauseFunc

	// A collector is nil when the scenario has no use for it.
	engine    *load.Engine
	sampler   *pgstat.Sampler // of the main database
	tap       tap.Handle      // before it
	gauges    *gauge.Poller
	replicas  *service.Set
	host      *host.Monitor
	remoteCPU *remotecpu.Poller
	target    string

	// servers has each one once, the main database first. others has the server
	// of each of the scenario's other databases.
	servers, others []*server
	poolers         []*watchedPooler
	taps            []*placedTap
	// countersAside is set from the reading of plans to the next step.
	countersAside bool
	// settingUp is set during a step of record.PurposeSetup.
	settingUp atomic.Bool
	// blind is set once the collectors have stopped, and rid once the service and
	// the taps have stopped or gone to another session.
	blind, rid bool

	warningsMu sync.Mutex // guards the two below, and the writing of notes
	// warnings wait here until recording is set.
	warnings  []record.Notice
	recording bool

	mu      sync.Mutex // guards the fields below, and orders the records
	started time.Time
	writer  *record.Writer
	ended   bool
}

// Start opens what the scenario needs and starts to record. After an error
// nothing is left running.
func Start(ctx context.Context, config Config) (*Session, error) {
	s, err := open(ctx, config)
	if err != nil {
		return nil, err
	}
	if err = s.setUp(ctx); err == nil {
		s.writer, err = record.Start(config.OutDir, config.Log)
	}
	if err != nil {
		s.release()
		return nil, err
	}
	s.begin()
	return s, nil
}

func (s *Session) begin() {
	s.started = time.Now()
	s.emit(record.Record{Header: s.header()})
	if data := s.config.Scenario.Data; data != nil && data.Warning != "" {
		s.Notice(record.SourceLoad, record.NoticeWarning, data.Warning)
	}
	for _, text := range s.config.Scenario.Warnings {
		s.Notice(record.SourceDatabase, record.NoticeWarning, text)
	}
	for _, warning := range s.takeWarnings(true) {
		s.emit(record.Record{Notice: &warning})
	}
	s.collect()
}

func (s *Session) header() *record.Header {
	sc := s.config.Scenario
	// Header.Flow says that each request is sent as often as the next, which is not so of several flows.
	h := &record.Header{
		Format: record.Format, Version: s.config.Version, StartedAt: s.started.UTC(), Mode: record.ModeWatch,
		Target: s.target, Flow: sc.Flow && len(sc.Flows) < 2, Thresholds: sc.Thresholds, DBCores: sc.DBCores, Shard: s.config.Shard,
	}
	if s.engine != nil {
		h.Mode, h.Requests = record.ModeRun, s.engine.Requests()
	}
	if len(sc.Flows) > 1 {
		for _, r := range h.Requests {
			h.PassRequests += r.Weight
		}
	}
	if s.replicas != nil {
		h.Replicas = len(s.replicas.URLs())
	}
	h.Tap, h.Nodes = s.tapInfo(record.NodeDatabase), s.nodeInfos()
	if len(h.Nodes) > 0 {
		h.Format = record.FormatWithNodes
	}
	return h
}

func (s *Session) collect() {
	for _, v := range s.servers {
		v.sampler.Start(v.sink)
	}
	for _, p := range s.poolers {
		p.console.Start(s.sinkOf(p.name))
	}
	if s.replicas != nil {
		go s.followReplicas()
	}
	s.host = host.Start(s.hostConfig(), s.emit)
	if s.remoteCPU != nil {
		s.remoteCPU.Start(s.emit)
	}
	for _, t := range s.taps {
		if t.node != "" {
			t.Collect(s.tapSink(t.node))
		}
	}
	if s.gauges != nil {
		s.gauges.Start(s.emit)
	}
}

func (s *Session) followReplicas() {
	select {
	case err := <-s.replicas.Died():
		s.Notice(record.SourceService, record.NoticeLost, "a replica of the service exited during the run")
		s.fail(err)
	case <-s.failed.Done():
	}
}

// emit stamps a record, and hands it to the file and the observer.
func (s *Session) emit(r record.Record) {
	if r.Usage != nil && s.settingUp.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return
	}
	if s.ended = r.End != nil; r.Header == nil {
		r.At = time.Since(s.started)
	}
	if r.On != nil {
		r.On.Record.At = r.At
	}
	if s.writer != nil {
		if err := s.writer.Write(r); err != nil {
			s.fail(err)
		}
	}
	if s.config.Observe != nil {
		s.config.Observe(r)
	}
}

// Notice records something that happened.
func (s *Session) Notice(source record.Source, kind record.NoticeKind, text string) {
	s.emit(record.Record{Notice: &record.Notice{Source: source, Kind: kind, Text: text}})
}

// Close ends the recording and stops everything. cause is why the run ended:
// nil when it is complete. Close returns it, or else a failure to write.
func (s *Session) Close(ctx context.Context, cause error) error {
	end := &record.End{Reason: record.EndComplete}
	switch {
	case cause != nil && ctx.Err() != nil:
		end.Reason = record.EndInterrupted
	case cause != nil:
		end.Reason, end.Detail = record.EndFailed, firstLine(cause.Error())
	}
	s.warnOfLogins()
	s.emit(record.Record{End: end})
	s.release()
	if s.writer != nil {
		if err := s.writer.Close(); err != nil && !errors.Is(cause, err) {
			return errors.Join(cause, err)
		}
	}
	return cause
}

// release stops whatever was opened.
func (s *Session) release() {
	s.stopCollectors()
	s.stopService()
}

func (s *Session) stopCollectors() {
	if s.blind {
		return
	}
	s.blind = true
	s.fail(nil)
	if s.engine != nil {
		s.engine.Close()
	}
	if s.host != nil {
		s.host.Stop()
	}
	if s.remoteCPU != nil {
		s.remoteCPU.Stop()
	}
	if s.gauges != nil {
		s.gauges.Stop()
	}
	for _, p := range s.poolers {
		p.console.Close()
	}
	for _, v := range s.servers {
		v.sampler.Close()
	}
}

// stopService stops the service before its taps.
func (s *Session) stopService() {
	if s.rid {
		return
	}
	s.rid = true
	if s.replicas != nil {
		s.replicas.Stop()
	}
	for _, t := range s.taps {
		_ = t.Close() // all that it saw has been recorded
	}
}
