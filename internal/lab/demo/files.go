package demo

import (
	"context"
	"fmt"
	"net/http"

	"github.com/chokepoint/chokepoint/internal/lab/files"
)

const filesIntro = `The files service: each download of a 1 MB file looks it up in PostgreSQL, under a global lock and
on a new connection. The variants remove the lock (no-lock), add a pool of 20 (pool-lock), do both
(pool), or go back to SQLite with the lock (sqlite).`

const filesStudyIntro = filesIntro + `
The study adds 1, 64 and 128 connections with a timeout of 2 s, and files of 10 MB.`

// setUpFiles gives all trials one archive and one cache, so that only the first
// has to fill them.
func setUpFiles(samplesMB ...uint) func(context.Context, *Stage) error {
	return func(_ context.Context, s *Stage) error {
		var c files.Config
		err := s.fillPlaces(&c, samplesMB)
		s.variables["FILES_ARCHIVE"], s.variables["FILES_CACHE"], s.variables["FILES_SQLITE"] = c.Archive, c.Cache, c.SQLiteFile
		return err
	}
}

// fillPlaces puts what c leaves empty in the workspace, with samples for an archive.
func (w *workspace) fillPlaces(c *files.Config, samplesMB []uint) (err error) {
	needsSamples := c.Archive == ""
	for name, place := range map[string]*string{"archive": &c.Archive, "cache": &c.Cache, "inventory.db": &c.SQLiteFile} {
		if *place == "" {
			if *place, err = w.path(name); err != nil {
				return err
			}
		}
	}
	if !needsSamples {
		return nil
	}
	for _, size := range samplesMB {
		if err := files.WriteSamples(c.Archive, sampleName(size), int64(size)*files.Megabyte); err != nil {
			return err
		}
	}
	return nil
}

func sampleName(sizeMB uint) string { return fmt.Sprintf("%dmb.bin", sizeMB) }

// ServeFiles runs the files service until ctx ends. With no archive it serves
// samples of those sizes, of which there must be at least one.
func ServeFiles(ctx context.Context, site Site, c files.Config, samplesMB []uint) error {
	return site.Run(ctx, "files", func(h *Host) (http.Handler, error) {
		path := "${FILE_PATH}"
		if c.Archive == "" {
			path = fmt.Sprintf("/files/{{int 1 %d}}/%s", files.SampleObjects, sampleName(samplesMB[0]))
			fmt.Fprintf(site.Log, "No archive was given, so this serves samples: /files/1/%s to /files/%d/%[1]s.\n",
				sampleName(samplesMB[0]), files.SampleObjects)
		}
		if err := h.fillPlaces(&c, samplesMB); err != nil {
			return nil, err
		}
		if c.Inventory == files.Postgres {
			if err := h.FillDatabase(ctx, &c.Database); err != nil {
				return nil, err
			}
		}
		c.Log = h.Logger()
		service, err := files.Open(ctx, c)
		if err != nil {
			return nil, err
		}
		h.OnClose(service.Close)
		return service, h.Suggest(fmt.Sprintf("requests:\n  - {path: %q}\n", path))
	})
}
