package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// offer is the first fix's SQL, and what came of running it.
type offer struct {
	SQL string `json:"sql"`
	// Failure is why it did not run. Throughput is in req/s, after it did.
	Failure    string  `json:"failure,omitempty"`
	Throughput float64 `json:"throughput,omitempty"`
}

// measureRepair measures the fixed form. Where that is the SQL on offer, and it
// falls short, the case's own repair follows, to show that the fault is the offer's.
func (t *trial) measureRepair(ctx context.Context, o *outcome) error {
	s, isStaged := t.entry.Subject.(*staged)
	if !isStaged || o.Truth.Cause == nil || !o.Truth.Cause.RunsOffer {
		return t.measureFixed(ctx, &o.sheet)
	}
	o.Offer = &offer{SQL: topFix(o.result).SQL}
	if err := runLines(ctx, s.logins.Service, o.Offer.SQL); err != nil {
		o.Offer.Failure = err.Error()
		return t.measureFixed(ctx, &o.sheet)
	}
	ownRepair := s.RepairSQL
	s.RepairSQL = ""
	err := t.measureFixed(ctx, &o.sheet)
	s.RepairSQL, o.Offer.Throughput = ownRepair, o.FixedThroughput
	if err != nil || o.offerDoubled() {
		return err
	}
	if err := os.RemoveAll(t.out(subject.Fixed)); err != nil {
		return err
	}
	return t.measureFixed(ctx, &o.sheet)
}

// runLines runs each line as it is, as someone who pastes them into psql would.
func runLines(ctx context.Context, dsn, sql string) error {
	if strings.TrimSpace(sql) == "" {
		return errors.New("the first fix has no SQL")
	}
	conn, err := pgx.Connect(ctx, dsn)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for line := range strings.Lines(sql) {
		if _, err := conn.Exec(ctx, line); err != nil {
			return fmt.Errorf("%s: %w", strings.TrimSpace(line), err)
		}
	}
	return nil
}

// offerIsCurrent is false of a replay that offers other SQL than was measured.
func (o outcome) offerIsCurrent() bool {
	return o.result != nil && topFix(o.result).SQL == o.Offer.SQL
}

func (o outcome) offerRan() bool { return o.offerIsCurrent() && o.Offer.Failure == "" }

func (o outcome) offerDoubled() bool {
	return o.offerRan() && o.Offer.Throughput >= 2*o.result.TopStep().Throughput
}

func (o outcome) describeOffer() string {
	sql := strings.ReplaceAll(topFix(o.result).SQL, "\n", " ")
	switch {
	case !o.offerIsCurrent():
		return "SQL NOT MEASURED, as it has changed since the recording: " + sql
	case !o.offerRan():
		return "SQL DID NOT RUN: " + o.Offer.Failure
	}
	gain := fmt.Sprintf("%.1f times the throughput from %s", o.Offer.Throughput/o.result.TopStep().Throughput, sql)
	if !o.offerDoubled() {
		return "ONLY " + gain
	}
	return gain
}
