package sqltext

// The bounds of Examples.
const (
	// MaxExampleBytes bounds one example's text, and its values.
	MaxExampleBytes  = 64 << 10
	maxExamplesBytes = 8 << 20
	exampleBytes     = 128 // what an entry takes beside its contents
)

// Example is one run of a statement as its client sent it, for the planner. It
// holds literals, so it belongs in memory alone, and in no record or message.
type Example struct {
	Text string
	// Stripped is set when Text has lost its literals after all.
	Stripped bool
	// Types are the OIDs of a Parse message, and Values and Formats a Bind's.
	Types   []uint32
	Values  [][]byte
	Formats []int16
}

func (e Example) bytes() int {
	n := exampleBytes + len(e.Text) + 4*len(e.Types)
	for _, value := range e.Values {
		n += 32 + len(value)
	}
	return n
}

// Examples holds one for each ID. When it is full it starts again, and the
// statements that matter are soon back. The zero value is ready to use.
type Examples struct {
	byID  map[uint32]Example
	bytes int
}

// Keep replaces the ID's example, and reports whether the others were forgotten.
func (x *Examples) Keep(id uint32, e Example) (forgot bool) {
	if len(e.Text) > MaxExampleBytes {
		return false
	}
	if old, ok := x.byID[id]; ok {
		x.bytes -= old.bytes()
	}
	if forgot = x.bytes > maxExamplesBytes; forgot || x.byID == nil {
		x.byID, x.bytes = map[uint32]Example{}, 0
	}
	x.byID[id], x.bytes = e, x.bytes+e.bytes()
	return forgot
}

// Get returns the ID's example, whose Text is empty if there is none.
func (x *Examples) Get(id uint32) Example { return x.byID[id] }
