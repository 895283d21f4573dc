package browsertest

import (
	"context"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// Press presses keys one after the other, as package kb of chromedp names them.
func (b *Browser) Press(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		Run(b, chromedp.KeyEvent(key))
	}
}

// Slide puts a finger on the middle of the first element that matches, moves it
// by dx and dy pixels, and lifts it.
func (b *Browser) Slide(selector string, dx, dy float64) {
	b.t.Helper()
	const moves = 4
	x, y := b.middle(selector)
	b.touch(input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: x, Y: y}}})
	for i := 1.0; i <= moves; i++ {
		b.touch(input.DispatchTouchEventParams{Type: "touchMove", TouchPoints: []*input.TouchPoint{{X: x + dx*i/moves, Y: y + dy*i/moves}}})
	}
	b.touch(input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}})
}

func (b *Browser) touch(event input.DispatchTouchEventParams) {
	b.t.Helper()
	Run(b, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.DispatchTouchEvent, event)
		return err
	}))
}
