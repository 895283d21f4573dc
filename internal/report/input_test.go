package report

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/chokepoint/chokepoint/internal/testkit/browsertest"
)

// These are parts of TestPagesInABrowser, on the page of rowLockResult.

const shownTip = `(document.querySelector(".tip:not([hidden])")?.textContent ?? "")`

func wantTip(t *testing.T, b *browsertest.Browser, after, want string) {
	t.Helper()
	if got := browsertest.Eval[string](b, shownTip); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("after %s the tip is %q, want %q", after, got, want)
	}
}

func checkTips(t *testing.T, b *browsertest.Browser) {
	t.Helper()
	for selector, want := range map[string]string{
		"#ladder .bar":                "1 / 119 ms = 8.4 req/s",
		"#timeline .columns rect":     "idle in transaction: 0.85 backends",
		"#waterfall .bar":             "pool: 1.20 s",
		"#load .columns rect + rect ": "4 users\n8.39 req/s",
	} {
		b.Hover(selector)
		wantTip(t, b, "pointing at "+selector, want)
		b.Press(kb.Escape)
		b.Hover(selector)
		wantTip(t, b, "Escape over "+selector, "")
	}
}

func checkKeys(t *testing.T, b *browsertest.Browser) {
	t.Helper()
	// Tab leads from the table of one chart to the next chart.
	browsertest.Eval[bool](b, `!document.querySelector("#time summary").focus()`)
	b.Press(kb.Tab)
	for _, c := range []struct{ name, key, want string }{
		{"right", kb.ArrowRight, "warm-up, at 0 s"}, {"right again", kb.ArrowRight, "1 user, at 1 s"}, {"Page Down", kb.PageDown, "at 11 s"},
		{"End", kb.End, "16 users, at 35 s"}, {"right at the end", kb.ArrowRight, "at 35 s"}, {"Escape", kb.Escape, ""},
		{"left", kb.ArrowLeft, "at 34 s"}, {"Tab", kb.Tab, ""},
	} {
		b.Press(c.key)
		wantTip(t, b, c.name, c.want)
	}
	b.Press(kb.Enter)
	if text := browsertest.Eval[string](b, `document.querySelector("#timeline .values").innerText`); !strings.Contains(text, "16 users, at 34 s\t8.57\t") {
		t.Errorf("the timeline's table lacks a moment's figures:\n%s", text)
	}

	browsertest.Eval[bool](b, `!document.querySelector("#time .bars").focus()`)
	b.Press(kb.ArrowDown, kb.ArrowDown, kb.ArrowRight)
	wantTip(t, b, "down, down and right", "4 users\nrow lock: 357 ms")
	if spoken := browsertest.Eval[string](b, `document.querySelector("[aria-live].spoken").textContent`); !strings.Contains(spoken, "row lock: 357 ms") {
		t.Errorf("a screen reader gets %q", spoken)
	}
	b.Press(kb.ArrowUp)
	wantTip(t, b, "up", "1 user\nworking")
}

func checkFinger(t *testing.T, b *browsertest.Browser) {
	t.Helper()
	column := browsertest.Eval[float64](b, `document.querySelector("#timeline .columns rect").getBoundingClientRect().width`)
	b.Slide("#timeline .columns rect:nth-child(6)", 20*column, 0)
	b.WaitFor(shownTip + `.includes("at 25 s")`)
	// This bar is a pixel or two wide, and the finger lands far from it.
	b.Slide("#statements .row + .row .track", 0, 0)
	b.WaitFor(shownTip + `.includes("running: 13 ms")`)
	b.Slide("#timeline .columns", 0, -150)
	b.WaitFor(shownTip + ` === ""`)
}

// hiddenCells counts those of the tables, and unreachable the tables that are cut off with no way to scroll.
const (
	hiddenCells = `[...document.querySelectorAll(".columned :is(td, th)")].filter(cell => !cell.checkVisibility()).length`
	unreachable = `[...document.querySelectorAll(".table")].filter(t => t.scrollWidth > t.clientWidth && getComputedStyle(t).overflowX !== "auto").length`
)

func checkAPhoneReachesEveryColumn(t *testing.T, b *browsertest.Browser) {
	t.Helper()
	if browsertest.Eval[int](b, hiddenCells) == 0 {
		t.Error("the phone's tables shed nothing")
	}
	for browsertest.Eval[bool](b, `!!document.querySelector(".columned input:not(:checked)")`) {
		before := browsertest.Eval[int](b, hiddenCells)
		if b.Click(".columned label:not(:has(:checked))"); browsertest.Eval[int](b, hiddenCells) == before {
			t.Fatal("asking for the other columns shows none")
		}
	}
	if hidden, cut := browsertest.Eval[int](b, hiddenCells), browsertest.Eval[int](b, unreachable); hidden+cut > 0 || b.Overflows() {
		t.Errorf("%d cells stay hidden and %d tables cut off, or the page grew wider", hidden, cut)
	}
}
