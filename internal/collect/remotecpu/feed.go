package remotecpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scrape"
)

const (
	scrapeTimeout = 5 * time.Second
	// An endpoint is kept busy for a tenth of the time at most, within these
	// intervals: a kubelet's page is dear, and is made on the host that is measured.
	scrapeThrift = 10
	minInterval  = 500 * time.Millisecond
	maxInterval  = 5 * time.Second
)

// feed polls one source, one call at a time.
type feed struct {
	about    Description
	endpoint *scrape.Endpoint
	selector scrape.Selector
	kind     kind
	machine  machine
	// process is the URL of a kind that has no machine. It is never shown.
	process string
	owners  *owners
	// ownNow is a moment at which the endpoint's clock read itsNow.
	ownNow, itsNow time.Time
	accounts       map[string]*account
	lost           bool
}

func openFeed(ctx context.Context, source Source, owners *owners) (*feed, error) {
	address, fragment, _ := strings.Cut(source.URL, "#")
	endpoint, err := scrape.NewEndpoint(address, source.TLS)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSource, err)
	}
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	selector, err := scrape.ParseSelector("{" + strings.TrimSuffix(strings.TrimPrefix(fragment, "{"), "}") + "}")
	if errors.Is(err, scrape.ErrNoSelector) {
		// It is not shown: it may be the rest of a password.
		err = errors.New("what follows the # must be labels, as in #container=db,pod=shop-0; in a password, write # as %23")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSource, err)
	}
	f := &feed{endpoint: endpoint, selector: selector, owners: owners, accounts: map[string]*account{}}
	f.about = Description{Node: source.Node, Address: endpoint.String()}
	if err := f.recognise(ctx); err != nil {
		endpoint.Close()
		return nil, fmt.Errorf("%s: %w", endpoint, err)
	}
	if f.kind.machine == nil {
		f.process = address
	}
	return f, nil
}

// recognise reads the whole page, to learn what serves it.
func (f *feed) recognise(ctx context.Context) error {
	metrics, date, err := get(ctx, f.endpoint, func(name string) bool {
		return sidecarOf(name) != "" || slices.ContainsFunc(kinds, func(k kind) bool { return k.wants(name) })
	})
	if err != nil {
		return err
	}
	f.setClock(metrics, date)
	if f.kind, err = kindOf(metrics); err != nil {
		return fmt.Errorf("%w: %w", ErrBadSource, err)
	}
	readings, err := f.kind.read(metrics, f.selector)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadSource, err)
	}
	f.about.Scope, f.about.Text = f.kind.scope, f.kind.describe(readings)
	if f.kind.machine != nil {
		// Where it does not say, one address is at least one machine.
		f.machine = cmp.Or(f.kind.machine(metrics), machine{name: f.about.Address})
	}
	if f.kind.scope == record.ScopeHost {
		// A proxy or another agent may refuse node_exporter's filter.
		narrow := f.endpoint.With("collect[]", "cpu")
		if metrics, _, err := get(ctx, narrow, f.kind.wants); err == nil && len(metrics[hostSeconds]) > 0 {
			f.endpoint = narrow
		}
	}
	return nil
}

func get(ctx context.Context, endpoint *scrape.Endpoint, wanted func(string) bool) (scrape.Metrics, time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	page, err := endpoint.Get(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s", scrapeTimeout)
	}
	if err != nil {
		return nil, time.Time{}, err
	}
	metrics, err := scrape.Parse(page.Body, wanted)
	return metrics, page.Date, err
}

// setClock relates the endpoint's clock to ours once, so that neither a skew nor
// the network's jitter gets into the time between two of its samples.
func (f *feed) setClock(metrics scrape.Metrics, date time.Time) {
	f.ownNow = time.Now()
	middle := date.Add(time.Second / 2)
	switch seen := metrics[containerSeen]; {
	case len(seen) > 0 && !seen[0].At.IsZero():
		f.itsNow = seen[0].At // cAdvisor stamps this one as it writes the page
	case !date.IsZero() && f.ownNow.Sub(middle).Abs() > time.Second:
		f.itsNow = middle
	default:
		f.itsNow = f.ownNow.Round(0)
	}
}

// poll emits one reading of each instance, and returns when the next is due.
func (f *feed) poll(ctx context.Context, sink record.Sink) time.Duration {
	notify := func(kind record.NoticeKind, format string, args ...any) {
		f.lost = kind == record.NoticeLost
		text := fmt.Sprintf("The CPU of %q ", f.about.Node) + fmt.Sprintf(format, args...)
		sink(record.Record{Notice: &record.Notice{Source: record.SourceCPU, Kind: kind, Node: f.about.Node, Text: text}})
	}
	began := time.Now()
	metrics, _, err := get(ctx, f.endpoint, f.kind.wants)
	took := time.Since(began)
	var readings []reading
	if err == nil {
		readings, err = f.kind.read(metrics, f.selector)
	}
	var restarted bool
	if err == nil {
		restarted, err = f.post(readings)
	}
	switch {
	case ctx.Err() != nil:
		return 0
	case err != nil:
		if !f.lost {
			notify(record.NoticeLost, "could not be read: %s: %v.", f.about.Address, err)
		}
		return minInterval
	case restarted && !f.lost:
		notify(record.NoticeLost, "was not counted for a moment: the counters at %s began anew, as after a restart.", f.about.Address)
	}
	if f.lost {
		notify(record.NoticeBack, "can be read again.")
	}
	for _, r := range readings {
		instance, ours := f.owners.claim(f, r.name)
		if !ours {
			continue
		}
		age := time.Since(began) - took/2
		if !r.at.IsZero() {
			age = max(time.Since(f.ownNow)-r.at.Sub(f.itsNow), 0)
		}
		sink(record.Record{RemoteCPU: &record.RemoteCPU{
			Node: f.about.Node, Instance: instance, Scope: f.kind.scope, Host: f.about.Host, Here: f.about.Here, Age: age,
			ProcessCPU: f.accounts[r.name].total.with(r),
		}})
	}
	return min(max(scrapeThrift*took, minInterval), maxInterval)
}

// post enters the readings in their accounts.
func (f *feed) post(readings []reading) (restarted bool, err error) {
	for _, r := range readings {
		if f.accounts[r.name] == nil {
			f.accounts[r.name] = &account{last: r, total: r.counters}
		}
		a := f.accounts[r.name]
		if restarted = a.enter(r) || restarted; a.erratic() {
			err = errors.New("its counters keep jumping, as when several processes answer in turn; give each replica's own address")
		}
	}
	return restarted, err
}
