package report

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestATerminalIsDetectedAndItsSettingsRespected(t *testing.T) {
	pty, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer pty.Close()
	if err := unix.IoctlSetWinsize(int(pty.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 66}); err != nil {
		t.Fatal(err)
	}
	for setting, want := range map[[2]string]Terminal{
		{"TERM", "xterm"}: {Interactive: true, Color: true, Width: 66},
		{"TERM", "dumb"}:  {Width: 66},
		{"NO_COLOR", "1"}: {Interactive: true, Width: 66},
		{"NO_COLOR", ""}:  {Interactive: true, Color: true, Width: 66},
		{"COLUMNS", "40"}: {Interactive: true, Color: true, Width: 40},
	} {
		if got := Detect(pty, environment(setting[0], setting[1])); got != want {
			t.Errorf("with %s=%s: got %+v, want %+v", setting[0], setting[1], got, want)
		}
	}
}
