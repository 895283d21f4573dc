package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/investigate"
)

// maxShards bounds the recordings that report has to hold open at once.
const maxShards = 1000

const drainUsage = "time between the steps of shards, for replies to arrive (default half a step, from 2s to 30s)"

// shardFlags make a run one of several that share a load.
type shardFlags struct {
	place, startAt string
	drain          time.Duration
}

func (f *shardFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.place, "shard", "", "send part `I/N` of the load, with I from 0 (N/N is 0/N); needs --start-at")
	flags.StringVar(&f.startAt, "start-at", "", "start the load at this `time`, in RFC 3339 or Unix seconds")
	flags.DurationVar(&f.drain, "drain", 0, drainUsage)
}

// shard returns nil for a run that keeps to no timetable.
func (f *shardFlags) shard(cmd *cobra.Command) (shard *investigate.Shard, err error) {
	given := cmd.Flags().Changed
	shard = &investigate.Shard{Count: 1, Drain: f.drain}
	if given("shard") {
		if shard.Index, shard.Count, err = parseShard(f.place); err != nil {
			return nil, err
		}
	}
	switch {
	case given("start-at"):
		shard.StartAt, err = parseStart(f.startAt)
		return shard, err
	case shard.Count > 1:
		return nil, errors.New("--shard needs --start-at, the same for all shards, so that their steps coincide")
	case given("drain"):
		return nil, errors.New("--drain needs --start-at")
	}
	return nil, nil
}

// parseShard reads I/N. Taking N/N for 0/N makes counting from 1 cover every
// shard once, just as counting from 0 does.
func parseShard(text string) (index, count int, err error) {
	i, n, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(i)
	count, countErr := strconv.Atoi(n)
	if indexErr != nil || countErr != nil || count < 1 || count > maxShards || index < 0 || index > count {
		return 0, 0, fmt.Errorf("--shard takes I/N, such as 0/4, with I from 0 to N-1 and N from 1 to %d, not %q", maxShards, text)
	}
	return index % count, count, nil
}

var unixSeconds = regexp.MustCompile(`^\d+(\.\d+)?$`)

func parseStart(text string) (time.Time, error) {
	if unixSeconds.MatchString(text) {
		if since, err := time.ParseDuration(text + "s"); err == nil {
			return time.Unix(0, 0).Add(since), nil
		}
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return at, fmt.Errorf("--start-at takes a time with its zone, such as 2030-01-31T12:00:00Z, or Unix seconds, not %q", text)
	}
	return at, nil
}
