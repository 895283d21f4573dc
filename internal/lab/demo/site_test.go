package demo

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/chokepoint/chokepoint/internal/lab/files"
	"github.com/chokepoint/chokepoint/internal/lab/tours"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// followSuggestion serves until the test ends, and returns the scenario of the
// line that the user is told to paste.
func followSuggestion(t *testing.T, serve func(context.Context, Site) error) *scenario.Scenario {
	t.Helper()
	reader, writer := io.Pipe()
	served := make(chan error, 1)
	go func() {
		served <- serve(t.Context(), Site{Host: "127.0.0.1", Log: writer})
		writer.Close()
	}()
	var path, said string
	t.Cleanup(func() {
		check(t, <-served)
		if _, err := os.Stat(path); !os.IsNotExist(err) {
			t.Errorf("the scenario outlived the service: %v", err)
		}
	})
	for lines := bufio.NewScanner(reader); path == "" && lines.Scan(); {
		said += lines.Text() + "\n"
		if quoted, ok := strings.CutPrefix(lines.Text(), "  chokepoint run "); ok {
			path = strings.Trim(quoted, "'")
		}
	}
	go func() { _, _ = io.Copy(io.Discard, reader) }()

	sc, err := scenario.Read(path, nil)
	check(t, err)
	conn, err := pgx.Connect(t.Context(), sc.Database)
	check(t, err)
	defer conn.Close(t.Context())
	if !strings.Contains(said, "throwaway") || strings.Contains(said+sc.Database, conn.Config().Password) {
		t.Error("the notices must mention the throwaway server, and neither they nor the scenario its password")
	}
	return sc
}

func TestToursAloneSuggestsAScenarioThatWorks(t *testing.T) {
	sc := followSuggestion(t, func(ctx context.Context, site Site) error {
		return ServeTours(ctx, site, tours.Config{Pool: 1, Update: tours.UpdateFirst, Auth: true})
	})
	auth := clientcredentials.Config{TokenURL: sc.Auth.OAuth2.TokenURL, ClientID: sc.Auth.OAuth2.ClientID, ClientSecret: sc.Auth.OAuth2.ClientSecret}
	response, err := auth.Client(t.Context()).Post(sc.Target+sc.Requests[0].Path, "application/json", bytes.NewReader(sc.Requests[0].Body))
	check(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		t.Errorf("got %s, want 201", response.Status)
	}
}

func TestFilesAloneServesSamples(t *testing.T) {
	sc := followSuggestion(t, func(ctx context.Context, site Site) error {
		return ServeFiles(ctx, site, files.Config{Inventory: files.Postgres, Lock: true}, []uint{1})
	})
	response, err := http.Head(sc.Target + strings.Replace(sc.Requests[0].Path, "{{int 1 27}}", "27", 1))
	check(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.ContentLength != files.Megabyte {
		t.Errorf("got %s with %d bytes, want 1 MB", response.Status, response.ContentLength)
	}
}

func TestATakenPortFailsBeforeAnythingStarts(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	site := Site{Host: "127.0.0.1", Port: taken.Addr().(*net.TCPAddr).Port, Log: io.Discard}
	err = site.Run(t.Context(), "a service", func(*Host) (http.Handler, error) {
		t.Error("the service was opened")
		return nil, io.EOF
	})
	if err == nil || !strings.Contains(err.Error(), "--port") {
		t.Errorf("got %v, want advice to choose another port", err)
	}
}
