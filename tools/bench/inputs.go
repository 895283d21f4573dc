//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const (
	dataMB = 200
	bodyMB = 250
)

// input is a large file: its start, as many of its items as fill it, and its end.
type input struct {
	name, extension string
	start, end      string
	item            func(n int) string
}

func (in input) write(path string, megabytes int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	size, _ := io.WriteString(out, in.start) // Flush reports a failure
	for n := 0; size < megabytes*bytesInMB; n++ {
		item := in.item(n)
		_, _ = io.WriteString(out, item)
		size += len(item)
	}
	_, _ = io.WriteString(out, in.end)
	return errors.Join(out.Flush(), file.Close())
}

func inUTF16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text) // any text can be
	return encoded
}

func wideHeader() string {
	header := "id"
	for column := range 39 {
		header += fmt.Sprint(",c", column)
	}
	return header + "\n"
}

var (
	wideRow   = strings.Repeat(`,17,"Doe, Jo",2025-03-05`, 13)
	dataFiles = []input{
		{name: "CSV of short ids", start: "id\n", item: func(n int) string { return fmt.Sprintln(n) }},
		{name: "CSV of 40 columns", start: wideHeader(), item: func(n int) string { return fmt.Sprint(n, wideRow, "\n") }},
		{name: "JSON Lines", item: func(n int) string {
			return fmt.Sprintf(`{"id": %d, "email": "user%[1]d@shop.test", "tags": [1, 2]}`+"\n", n)
		}},
		{name: "CSV in Windows-1252", start: "id;city\n", item: func(n int) string { return fmt.Sprint(n, ";K\xf6ln\n") }},
		{name: "CSV in UTF-16", start: inUTF16("\ufeffid\tcity\n"), item: func(n int) string { return inUTF16(fmt.Sprint(n, "\tKöln\n")) }},
	}
)

func largeData(ctx context.Context, b *bench) ([]target, error) {
	worst, err := b.withEach(ctx, "A run of 1 s with a data file", dataMB, dataFiles, "data: %s\nrequests: [{path: '"+smallPath+"?id={{id}}'}]")
	if err != nil {
		return nil, err
	}
	return []target{{"Memory with a data file, against its size", "×", worst, 2}}, nil
}

func largeBody(ctx context.Context, b *bench) ([]target, error) {
	order := func(n int) string {
		return fmt.Sprintf(`{"id": %d, "email": "user%[1]d@shop.test", "link": "https://shop.test/?page=%[1]d"},`, n)
	}
	noise, block := rand.NewChaCha8([32]byte{}), make([]byte, 1<<16)
	bodies := []input{
		{name: "JSON", extension: ".json", start: `{"orders": [`, end: "{}]}", item: order},
		{name: "JSON with a template", extension: ".json", start: `{"id": "{{uuid}}", "orders": [`, end: "{}]}", item: order},
		{name: "binary", item: func(int) string {
			_, _ = noise.Read(block) // it never fails
			return string(block)
		}},
	}
	worst, err := b.withEach(ctx, "--check with a body", bodyMB, bodies, "requests: [{path: "+smallPath+", body_file: %s}]", "--check")
	if err != nil {
		return nil, err
	}
	return []target{{"Memory with a body, against its size", "×", worst, 2.5}}, nil
}

// withEach puts each file's name into the scenario, and returns the most memory
// that one took, against its size.
func (b *bench) withEach(ctx context.Context, title string, megabytes int, inputs []input, scenario string, flags ...string) (worst float64, err error) {
	printHeading(b.out, fmt.Sprintf("%s of %d MB", title, megabytes), "file", "seconds", "resident MB", "× its size")
	for _, in := range inputs {
		path := filepath.Join(b.dir, "input"+in.extension)
		text := fmt.Appendf(nil, "target: %s\n"+scenario, b.nginx.url, filepath.Base(path))
		if err := errors.Join(in.write(path, megabytes), os.WriteFile(filepath.Join(b.dir, "input.yaml"), text, 0o600)); err != nil {
			return 0, err
		}
		args := []string{"run", "input.yaml", "--out", b.runFolder(), "--users=8", "--warmup=0s", "--duration=1s"}
		start := time.Now()
		_, s, err := b.execute(ctx, b.binary, append(args, flags...)...)
		seconds := time.Since(start).Seconds()
		if err = errors.Join(err, os.Remove(path)); err != nil {
			return 0, err
		}
		times := s.residentMB / float64(megabytes)
		printRow(b.out, in.name, seconds, s.residentMB, times)
		worst = max(worst, times)
	}
	return worst, nil
}
