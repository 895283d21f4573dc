package anatomy

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// maxCatalogBytes bounds the catalog. When it is full it starts again, which
// loses nothing: it only saves describing a statement twice.
const (
	maxCatalogBytes = 4 << 20
	statementBytes  = 256 // what an entry takes beside its text
)

// statement is what is known from a normalized text. Only exampleEra changes.
type statement struct {
	id    record.StatementID
	text  string
	shape sqltext.Shape
	plan  sqltext.KeyPlan

	exampleEra atomic.Int64
}

// functionCall stands for the protocol's fast path, which carries no SQL.
// Large objects use it.
var functionCall = newStatement("FASTPATH")

func newStatement(text string) *statement {
	return &statement{id: record.StatementID(sqltext.ID(text)), text: text}
}

// catalog holds the statements seen lately, by their text at full length.
type catalog struct {
	mu     sync.RWMutex
	byText map[string]*statement
	bytes  int
}

// find returns the statement that parser has just normalized to text.
func (c *catalog) find(parser *sqltext.Parser, text []byte, cut bool) *statement {
	c.mu.RLock()
	s := c.byText[string(text)]
	c.mu.RUnlock()
	if s != nil {
		return s
	}
	full := string(text)
	s = newStatement(sqltext.Bound(full))
	s.shape, s.plan = parser.Describe()
	s.shape.Cut = cut
	// The names may be slices of the SQL as it was sent, literals and all.
	s.shape.Schema, s.shape.Table, s.shape.Tables, s.shape.Label = "", "", nil, ""
	s.shape.Verb = strings.Clone(s.shape.Verb)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byText == nil || c.bytes > maxCatalogBytes {
		c.byText, c.bytes = map[string]*statement{}, 0
	}
	c.byText[full], c.bytes = s, c.bytes+len(full)+statementBytes
	return s
}

// prepared is a statement as one client sent it.
type prepared struct {
	statement *statement
	code      *record.Code
	doubtful  bool // its name was given to another text, or it was cut
	keyed     bool
	parts     []keyPart
}

type workspace struct {
	parser   sqltext.Parser
	operands []sqltext.Operand
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// prepare reads sql into p, reusing p's memory. The key of a cut text is unknown.
func (a *Analysis) prepare(p *prepared, sql []byte, cut bool) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	size := 0 // no limit
	if cut {
		size = len(sql) + 1
	}
	text, endLost := w.parser.ParseStart(string(sql), size)
	p.statement = a.statements.find(&w.parser, text, endLost)
	p.code = a.codeOf(w.parser.Tags())
	w.operands = w.parser.Key(p.statement.plan, w.operands[:0])
	p.keyed = p.statement.plan.Keyed && !cut && len(w.operands) <= maxKeyParts
	if p.keyed {
		p.parts = a.hashOperands(w.operands, p.parts[:0])
	}
}
