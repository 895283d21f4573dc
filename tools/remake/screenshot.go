package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/chromedp/chromedp"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/browsertest"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

const (
	screenshotFile  = "docs/report.png"
	screenshotWidth = 1120
	// pixelRatio keeps the text sharp on a dense screen.
	pixelRatio = 1.5
	// ladderEnd is where the picture ends: under the verdict and the ladder.
	ladderEnd = `Math.ceil(document.getElementById("ladder").getBoundingClientRect().bottom) + 14`
)

// photographDemo runs the default demo, and saves the top of its report.
func photographDemo(ctx context.Context, program, scratch string) error {
	chromium, found := testtools.Find("chromium")
	if !found {
		return errors.New("chromium is not installed; install it, or pass -screenshot=false")
	}
	out := filepath.Join(scratch, "demo")
	err := proc.Run(ctx, proc.Command{Args: []string{program, "demo", "--duration", "3s", "--out", out}, Stdout: os.Stdout, Stderr: os.Stderr})
	if err != nil {
		return fmt.Errorf("chokepoint demo: %w", err)
	}
	report := url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Join(out, "report.html"))}
	picture, err := photograph(ctx, chromium, report.String())
	if err != nil {
		return fmt.Errorf("photograph the report: %w", err)
	}
	return os.WriteFile(screenshotFile, picture, 0o644)
}

func photograph(ctx context.Context, chromium, address string) ([]byte, error) {
	ctx, stop := chromedp.NewExecAllocator(ctx, browsertest.Options(chromium)...)
	defer stop()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(screenshotWidth, screenshotWidth), chromedp.Navigate(address)); err != nil {
		return nil, err
	}
	height, err := chromedp.Run(ctx, chromedp.Evaluate[int64](ladderEnd))
	if err != nil {
		return nil, err
	}
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(screenshotWidth, height, chromedp.EmulateScale(pixelRatio))); err != nil {
		return nil, err
	}
	return chromedp.Run(ctx, chromedp.CaptureScreenshot())
}
