package record

import (
	"errors"
	"fmt"
	"strings"
)

// orderShards puts the readers in order of their index, and refuses any set
// that is not exactly the shards of one run.
func orderShards(readers []*Reader) ([]*Reader, error) {
	if len(readers) == 0 {
		return nil, errors.New("no recording was given")
	}
	if len(readers) == 1 && readers[0].header.Shard == nil {
		return readers, nil
	}
	first := ofCommonestRun(readers)
	byIndex := map[int]*Reader{}
	for _, r := range readers {
		shard := r.header.Shard
		switch {
		case shard == nil:
			return nil, fmt.Errorf("%s is a whole run, not a shard; to set two runs side by side, use compare", r.name)
		case shard.Run != first.header.Shard.Run || shard.Count != first.header.Shard.Count:
			return nil, fmt.Errorf("%s is a shard of another run than %s: their start, plan, requests or number of shards differ", r.name, first.name)
		case shard.Index < 0 || shard.Index >= shard.Count:
			return nil, fmt.Errorf("%s is damaged: it calls itself shard %s", r.name, shard)
		case byIndex[shard.Index] != nil:
			return nil, fmt.Errorf("shard %s is given twice: %s and its duplicate %s", shard, byIndex[shard.Index].name, r.name)
		}
		byIndex[shard.Index] = r
	}
	var ordered []*Reader
	for i := range first.header.Shard.Count {
		if byIndex[i] == nil {
			return nil, missingShards(byIndex, first.header.Shard.Count)
		}
		ordered = append(ordered, byIndex[i])
	}
	return ordered, nil
}

// String returns the shard as --shard takes it.
func (s *Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// ofCommonestRun returns the first shard of the run that most readers belong
// to, so that the stranger gets the blame wherever it stands.
func ofCommonestRun(readers []*Reader) *Reader {
	votes := map[string]int{}
	for _, r := range readers {
		if shard := r.header.Shard; shard != nil {
			votes[shard.Run]++
		}
	}
	best, most := readers[0], 0
	for _, r := range readers {
		if shard := r.header.Shard; shard != nil && votes[shard.Run] > most {
			best, most = r, votes[shard.Run]
		}
	}
	return best
}

func missingShards(given map[int]*Reader, count int) error {
	const maxNamed = 10
	var names []string
	for i := 0; i < count && len(names) < maxNamed; i++ {
		if given[i] == nil {
			names = append(names, (&Shard{Index: i, Count: count}).String())
		}
	}
	text := "shard " + names[0] + " is missing"
	if len(names) > 1 {
		text += ", and so is " + strings.Join(names[1:], ", ")
	}
	if more := count - len(given) - len(names); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	if given[0] == nil {
		text += fmt.Sprintf(" (0/%d is also written %[1]d/%[1]d)", count)
	}
	return fmt.Errorf("%s; give the recordings of all %d shards", text, count)
}
