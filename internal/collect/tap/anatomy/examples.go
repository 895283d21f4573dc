package anatomy

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// examples holds the first run of each statement, while a run wants them.
type examples struct {
	// era is 0 while none are wanted, and changes whenever they are forgotten. A
	// statement that bears it has its example, which is all that most calls check.
	era atomic.Int64

	mu   sync.Mutex // guards what follows, and changes of era
	eras int64
	kept sqltext.Examples
}

// KeepExamples forgets the examples, and says whether to keep any from now on.
func (a *Analysis) KeepExamples(keep bool) {
	x := &a.examples
	x.mu.Lock()
	defer x.mu.Unlock()
	x.kept = sqltext.Examples{}
	if x.era.Store(0); keep {
		x.nextEra()
	}
}

// Example returns one run of a statement. Its Text is empty if none was kept.
func (a *Analysis) Example(id record.StatementID) sqltext.Example {
	a.examples.mu.Lock()
	defer a.examples.mu.Unlock()
	return a.examples.kept.Get(uint32(id))
}

func (x *examples) nextEra() {
	x.eras++
	x.era.Store(x.eras)
}

func (x *examples) wants(s *statement) bool {
	era := x.era.Load()
	return era != 0 && s.exampleEra.Load() != era
}

// keep stores e. Unless it is final, the statement's next Parse replaces it.
func (x *examples) keep(s *statement, e sqltext.Example, final bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.wants(s) {
		return
	}
	if x.kept.Keep(uint32(s.id), e) {
		x.nextEra()
	}
	if final {
		s.exampleEra.Store(x.era.Load())
	}
}

// unbound is a connection's latest Parse, whose example awaits a Bind's values.
type unbound struct {
	prepared *prepared
	example  sqltext.Example
}

func (r *requests) exampleOfQuery(sql []byte) {
	if x := &r.analysis.examples; x.wants(r.simple.statement) && len(sql) <= sqltext.MaxExampleBytes {
		x.keep(r.simple.statement, sqltext.Example{Text: string(sql)}, true)
	}
}

// exampleOfParse takes the text of a Parse message, and what follows it.
func (r *requests) exampleOfParse(p *prepared, sql, rest []byte) {
	r.unbound = unbound{}
	if x := &r.analysis.examples; x.wants(p.statement) && len(sql) <= sqltext.MaxExampleBytes {
		r.unbound = unbound{p, sqltext.Example{Text: string(sql), Types: wire.ParameterTypes(rest)}}
		x.keep(p.statement, r.unbound.example, false)
	}
}

// exampleOfBind takes what follows the names of a Bind message.
func (r *requests) exampleOfBind(p *prepared, body []byte) {
	if r.unbound.prepared != p {
		return
	}
	example := r.unbound.example
	r.unbound = unbound{}
	if len(body) <= sqltext.MaxExampleBytes {
		example.Values, example.Formats = wire.Parameters(bytes.Clone(body))
	}
	r.analysis.examples.keep(p.statement, example, true)
}
