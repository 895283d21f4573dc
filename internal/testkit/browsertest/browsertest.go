// Package browsertest drives headless Chromium for tests of the pages, and
// keeps what a page logged and asked for. The product never imports it.
package browsertest

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// patience bounds each action. It is generous, for an overloaded machine.
const patience = 2 * time.Minute

// Screen is a window's size in CSS pixels and its colour scheme.
type Screen struct {
	Name          string
	Width, Height int64
	Dark          bool
}

// Screens are the four that every page must look right on.
var Screens = []Screen{
	{"desktop-light", 1200, 800, false},
	{"desktop-dark", 1200, 800, true},
	{"phone-light", 375, 740, false},
	{"phone-dark", 375, 740, true},
}

// Browser is one tab of a browser of its own. Its methods fail the test that
// started it, so they must be called from that test's goroutine.
type Browser struct {
	t   testing.TB
	ctx context.Context

	mu       sync.Mutex // guards the fields below, which events fill
	problems []string
	requests []string
}

// Options start the Chromium at that path headless, and cut off from the outside.
func Options(chromium string) []chromedp.ExecAllocatorOption {
	return append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(chromium),
		// Chromium refuses to start its sandbox as root.
		chromedp.Flag("no-sandbox", os.Getuid() == 0),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		// A request for the outside is still reported, but goes nowhere.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("hide-scrollbars", true),
		chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(patience),
	)
}

// Start starts Chromium, and stops it when the test ends.
func Start(t testing.TB) *Browser {
	t.Helper()
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), Options(testtools.Program(t, "chromium"))...)
	b := &Browser{t: t}
	ctx, closeTab := chromedp.NewContext(allocator, chromedp.WithListener(b.note))
	b.ctx = ctx
	t.Cleanup(func() {
		closeTab()
		stopAllocator()
	})
	// The browser lives as long as the context of its first action.
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	b.Show(Screens[0])
	return b
}

func (b *Browser) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		problem := e.ExceptionDetails.Text
		if thrown := e.ExceptionDetails.Exception; thrown != nil {
			problem += " " + thrown.Description
		}
		b.problems = append(b.problems, problem)
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" || e.Type == "assert" {
			problem := "console." + string(e.Type)
			for _, arg := range e.Args {
				problem += " " + string(arg.Value) + arg.Description
			}
			b.problems = append(b.problems, problem)
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			b.problems = append(b.problems, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

// Run runs any chromedp action and returns its value.
func Run[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("in the browser: %v", err)
	}
	return value
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	return Run(b, chromedp.Evaluate[T](expression))
}

// Open loads a page, and waits until it has loaded.
func (b *Browser) Open(address string) {
	b.t.Helper()
	Run(b, chromedp.Navigate(address))
}

// WaitFor waits until a JavaScript expression is true. It polls from outside,
// so that it works whatever the page's Content-Security-Policy.
func (b *Browser) WaitFor(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !Eval[bool](b, "Boolean("+expression+")"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s never became true; the console has %q", expression, b.Problems())
		}
	}
}

// Hover moves the mouse to the middle of the first element that matches.
func (b *Browser) Hover(selector string) {
	b.t.Helper()
	x, y := b.middle(selector)
	Run(b, chromedp.MouseEvent("mouseMoved", x, y))
}

// Click clicks the middle of the first element that matches.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	Run(b, chromedp.MouseClickXY(b.middle(selector)))
}

func (b *Browser) middle(selector string) (x, y float64) {
	b.t.Helper()
	at := Eval[[2]float64](b, fmt.Sprintf(`(() => {
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "center", behavior: "instant"});
		const box = element.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})()`, selector))
	return at[0], at[1]
}

// Text returns the text that the page shows.
func (b *Browser) Text() string {
	b.t.Helper()
	return Eval[string](b, "document.body.innerText")
}

// Show sets the window's size and colour scheme.
func (b *Browser) Show(s Screen) {
	b.t.Helper()
	scheme := &emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if s.Dark {
		scheme.Value = "dark"
	}
	Run(b, chromedp.EmulateViewport(s.Width, s.Height))
	Run(b, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{scheme}})
		return err
	}))
}

// AllowScripts switches JavaScript on or off for the pages opened from now on.
// Eval works either way.
func (b *Browser) AllowScripts(allow bool) {
	b.t.Helper()
	Run(b, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allow})
		return err
	}))
}

// Overflows says whether the page is wider than the window.
func (b *Browser) Overflows() bool {
	b.t.Helper()
	return Eval[bool](b, "document.documentElement.scrollWidth > document.documentElement.clientWidth")
}

// Screenshot saves the whole page as a PNG.
func (b *Browser) Screenshot(path string) {
	b.t.Helper()
	if err := os.WriteFile(path, Run(b, chromedp.FullScreenshot(100)), 0o644); err != nil {
		b.t.Fatal(err)
	}
}

// Problems returns every error so far: exceptions, console errors, failed
// loads and breaches of a Content-Security-Policy.
func (b *Browser) Problems() []string {
	b.t.Helper()
	return b.collected(&b.problems)
}

// Requests returns the URL of every request so far, the pages' own included.
func (b *Browser) Requests() []string {
	b.t.Helper()
	return b.collected(&b.requests)
}

func (b *Browser) collected(list *[]string) []string {
	b.t.Helper()
	// Events come in order with replies, so after this one all earlier ones are in.
	Eval[bool](b, "true")
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(*list)
}

// CheckClean fails the test for any problem so far, and for any request that
// went to another host than that of the URL origin.
func (b *Browser) CheckClean(origin string) {
	b.t.Helper()
	home, err := url.Parse(origin)
	if err != nil {
		b.t.Fatal(err)
	}
	for _, problem := range b.Problems() {
		b.t.Errorf("the browser reported: %s", problem)
	}
	for _, request := range b.Requests() {
		if u, err := url.Parse(request); err != nil || u.Scheme != "data" && u.Host != home.Host {
			b.t.Errorf("a request left %s: %s", origin, request)
		}
	}
}
