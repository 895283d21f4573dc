// Package k6 joins the results of a k6 test (--out json) to the recording that
// watched it, so that someone else's load reads like the tool's own steps.
//
// It only reads that file. It never runs k6, and judges nothing.
package k6

import (
	"errors"
	"fmt"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// ErrBadFile matches the error for a file that is missing, is not k6's JSON
// output, or is not of the test that was watched.
var ErrBadFile = errors.New("cannot use the k6 results")

// Join emits the records of source, a watch recording, with its steps replaced
// by k6's load levels and k6's requests added. Only a step of PurposeSettle is
// kept. The records come in order with At set, so sink must not stamp them.
//
// The file and source are each read twice, to plan the steps and then to fill
// them. Nothing is emitted if either is unusable.
func Join(path string, source func(record.Sink) error, sink record.Sink) error {
	var header *record.Header
	var length time.Duration
	err := source(func(r record.Record) {
		if header == nil {
			header = r.Header
		}
		length = max(length, r.At)
	})
	if err != nil {
		return err
	}
	if header == nil {
		return errors.New("the recording has no header, so k6's times cannot be placed in it")
	}
	joined, added, err := convert(path, *header, length)
	if err != nil {
		return fmt.Errorf("%w in %s: %w", ErrBadFile, path, err)
	}

	loadEnd := added[len(added)-1].At
	emitUpTo := func(at time.Duration) {
		for ; len(added) > 0 && added[0].At <= at; added = added[1:] {
			sink(added[0])
		}
	}
	settling := false
	err = source(func(r record.Record) {
		if r.Header != nil {
			sink(record.Record{At: r.At, Header: &joined})
			return
		}
		emitUpTo(r.At)
		if r.Step != nil {
			settling = r.Step.Purpose == record.PurposeSettle && r.At >= loadEnd
		}
		if r.Load == nil && (settling || r.Step == nil && r.Phase == nil) {
			sink(r)
		}
	})
	emitUpTo(length)
	return err
}

// convert returns the joined header, and the records that k6's file adds to a
// recording of the given length.
func convert(path string, header record.Header, length time.Duration) (record.Header, []record.Record, error) {
	s := newSurvey(length)
	if err := readEvents(path, header.StartedAt, s.add); err != nil {
		return header, nil, err
	}
	if s.requests == 0 && s.outside > 0 {
		return header, nil, fmt.Errorf("none of its %d requests was made in the %s watched from %s; give the file of the test that ran then, and check both machines' clocks",
			s.outside, length.Round(time.Millisecond), header.StartedAt.Format(time.RFC3339))
	}
	if s.requests == 0 {
		return header, nil, errors.New("it holds no HTTP request outside setup and teardown")
	}
	t := newTimeline(s, planSteps(s))
	if err := readEvents(path, header.StartedAt, t.add); err != nil {
		return header, nil, err
	}
	header.Mode, header.Requests = record.ModeK6, s.names.describe()
	if header.Target == "" {
		header.Target = s.origin
	}
	return header, t.records(), nil
}
