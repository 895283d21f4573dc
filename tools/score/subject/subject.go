// Package subject owns what the scorer asks of anything that it scores: a Go
// case, a real application or a rebuilt incident. It runs nothing, and must
// never consult the diagnosis.
package subject

import (
	"context"
	"time"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/proc"
)

// Subject is a service with a known limit, and the fix for it.
type Subject interface {
	About() About
	// Start returns once the form is ready for load. Broken is started first,
	// and sets the place up. After it has stopped, Fixed is started in the same
	// place, if the truth has a fix.
	Start(ctx context.Context, form Form, place Place) (*Running, error)
}

// Demanding is a subject that not every machine can run.
type Demanding interface {
	// Obstacle says why this one cannot, or what to do about it; empty if it can.
	Obstacle() string
}

// About is what is known of a subject before it runs.
type About struct {
	// Name is unique over all sets, and fit for a file's name.
	Name  string
	Truth Truth
	// Tap has it run through the tap, even without -tap.
	Tap bool
}

// Form is a subject's state.
type Form string

// The forms.
const (
	Broken Form = "broken"
	Fixed  Form = "fixed"
)

// Place is what a subject has to itself, through both of its forms.
type Place struct {
	// Dir is an empty folder.
	Dir string
	// Admin is a superuser's URL of an empty database on Server. The database is
	// dropped afterwards, but roles stay: name them after it.
	Admin  string
	Server *pglocal.Server
	// Binary is the chokepoint that is being scored.
	Binary string
	// Route gives the DSN by which the service reaches Server, or a pooler before
	// it: through the tap if the run has one, and else dsn itself. A form that
	// never calls it runs without the tap.
	Route func(dsn string) (string, error)
}

// Running is a form that is ready for load.
type Running struct {
	// Target is a URL, or the path of a scenario file.
	Target string
	// Watch is the DSN for --db. The fixed form is watched only beside a trial.
	Watch string
	Load  Load
	// Flags are added to those of `chokepoint run`, and Env to its environment.
	Flags, Env []string
	// Disturb, if set, runs beside the tool, and returns when it struck and for
	// how long. ctx ends with the tool.
	Disturb func(ctx context.Context, tool *proc.Process) (Event, error)
	// Stop ends all that Start began. It fails if a part ended too soon, since
	// the truth holds only for the whole.
	Stop func() error
}

// Load is the steps of a run. The fixed form gets only the last. A field that
// is zero has the scorer's default for the form: 1, 4 and 16 users, briefly.
type Load struct {
	Users []int
	// Rates, in arrivals a second, take the place of Users.
	Rates            []int
	Duration, Warmup time.Duration
}

// Event is something done to a run while it was under way.
type Event struct {
	At     time.Time
	Lasted time.Duration
}
