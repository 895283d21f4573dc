package report

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/testkit/browsertest"
)

var screenshots = flag.String("screenshots", "", "save a picture of every sample page in this folder")

// TestPagesInABrowser is one test because Chromium is slow to start.
func TestPagesInABrowser(t *testing.T) {
	pages := map[string]string{}
	for name, s := range samples() {
		pages[name] = written(t, s.html)
	}
	flagged := rowLockResult()
	for words := range 16 { // so that the flag meets the end of a line
		flagged.Warnings = append(flagged.Warnings, strings.Repeat("so ", words)+"give --disposable-data")
	}
	pages["flags"] = written(t, resultSample(flagged).html)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(pages[r.URL.Path[1:]]))
	}))
	defer server.Close()
	b := browsertest.Start(t)

	for name := range pages {
		b.Open(server.URL + "/" + name)
		checkLayout(t, b, name)
		if strings.HasPrefix(name, "hostile") {
			checkHostileTextIsText(t, b, name)
		}
	}
	for _, request := range b.Requests() {
		if _, isPage := pages[strings.TrimPrefix(request, server.URL+"/")]; !isPage && !strings.HasPrefix(request, "data:") {
			t.Errorf("a page asked for %s", request)
		}
	}

	b.Show(browsertest.Screens[0])
	b.Open(server.URL + "/rowlock")
	checkKeys(t, b) // before the mouse moves, since keys go on from the shape that it last pointed at
	b.Open(server.URL + "/rowlock")
	checkTips(t, b)
	b.Show(browsertest.Screens[2])
	b.Open(server.URL + "/rowlock")
	checkFinger(t, b)
	b.Open(server.URL + "/flags")
	if broken := browsertest.Eval[[]string](b, brokenFlags); len(broken) > 0 {
		t.Errorf("a phone breaks %q over two lines", broken)
	}
	b.Open(server.URL + "/mix")
	checkAPhoneReachesEveryColumn(t, b)
	b.Show(browsertest.Screens[0])
	b.Open(server.URL + "/system")
	checkSystemPage(t, b)
	b.Open(server.URL + "/stall")
	if !browsertest.Eval[bool](b, `document.querySelector("#timeline .band.vermilion").getBoundingClientRect().width > 50`) {
		t.Error("the stall is not drawn on the timeline")
	}
	b.Open(server.URL + "/experiment#variant-1")
	if !strings.Contains(b.Text(), "Would more replicas help?") {
		t.Error("a link to a variant does not open its verdict")
	}

	withScripts := shownText(b, server.URL+"/rowlock")
	b.AllowScripts(false)
	if shownText(b, server.URL+"/rowlock") != withScripts {
		t.Error("the report reads differently without JavaScript")
	}
	b.CheckClean(server.URL)
}

func shownText(b *browsertest.Browser, address string) string {
	b.Open(address)
	return browsertest.Eval[string](b, `document.querySelector("main").innerText`)
}

// clippedLabels finds the charts' labels that run out of their card.
const clippedLabels = `[...document.querySelectorAll("svg text")].filter(text => {
	const box = text.getBoundingClientRect(), card = text.closest(".card").getBoundingClientRect();
	return box.width > 0 && (box.left < card.left || box.right > card.right);
}).map(text => text.textContent)`

const newsBelowTheFold = `[...document.querySelectorAll("main > .answer .alerts li")]
	.filter(news => news.getBoundingClientRect().bottom + scrollY > innerHeight).map(news => news.textContent)`

// brokenFlags finds the flags in the answer's sentences that start on one line and end on the next.
const brokenFlags = `(() => {
	const broken = [], texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
	while (texts.nextNode()) {
		const text = texts.currentNode;
		if (!text.parentElement.closest(".answer :is(h2, .arithmetic, li)") || text.parentElement.closest("code")) continue;
		for (const flag of text.data.matchAll(/\B--[a-z][a-z-]+/g)) {
			const range = new Range();
			range.setStart(text, flag.index);
			range.setEnd(text, flag.index + flag[0].length);
			if (range.getClientRects().length > 1) broken.push(flag[0]);
		}
	}
	return broken;
})()`

// chartsWithoutValues counts those that have no table, of their own or in their card.
const chartsWithoutValues = `[...document.querySelectorAll("figure")]
	.filter(chart => !chart.parentElement.querySelector("table") && !chart.closest("#load")?.querySelector("table")).length`

func checkLayout(t *testing.T, b *browsertest.Browser, name string) {
	t.Helper()
	browsertest.Eval[bool](b, `window.dispatchEvent(new Event("beforeprint"))`)
	if n := browsertest.Eval[int](b, chartsWithoutValues); n > 0 {
		t.Errorf("%s has %d charts without a table of their values", name, n)
	}
	screens := browsertest.Screens
	if *screenshots == "" {
		// Width and colours are independent, so two screens cover both.
		screens = []browsertest.Screen{screens[0], screens[len(screens)-1]}
	}
	for _, screen := range screens {
		b.Show(screen)
		if *screenshots != "" {
			b.Screenshot(filepath.Join(*screenshots, name+"-"+screen.Name+".png"))
		}
		if b.Overflows() {
			t.Errorf("%s is wider than the %s screen", name, screen.Name)
		}
		if clipped := browsertest.Eval[[]string](b, clippedLabels); len(clipped) > 0 {
			t.Errorf("%s on the %s screen clips %q", name, screen.Name, clipped)
		}
		if below := browsertest.Eval[[]string](b, newsBelowTheFold); len(below) > 0 && !strings.HasPrefix(name, "hostile") {
			t.Errorf("%s on the %s screen has to be scrolled for %q", name, screen.Name, below)
		}
		background := browsertest.Eval[int](b, `Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0])`)
		if dark := background < 128; dark != screen.Dark {
			t.Errorf("%s on the %s screen has the wrong colours", name, screen.Name)
		}
	}
}

func checkHostileTextIsText(t *testing.T, b *browsertest.Browser, name string) {
	t.Helper()
	if !strings.Contains(b.Text(), hostileMarkup) {
		t.Errorf("%s does not show the markup as text", name)
	}
	if n := browsertest.Eval[int](b, `document.querySelectorAll("script, img").length`); n != 1 {
		t.Errorf("%s has %d scripts and images, want only its own script", name, n)
	}
}
