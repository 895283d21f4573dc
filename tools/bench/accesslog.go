//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const logMB = 1000

// logFormats take a time, a method and a path.
var logFormats = []struct{ name, timeLayout, line string }{
	{"combined", "02/Jan/2006:15:04:05 -0700", `203.0.113.9 - - [%s] "%s %s HTTP/1.1" 200 5120 "-" "Mozilla/5.0 (X11; Linux x86_64)"` + "\n"},
	{"JSON lines", time.RFC3339Nano, `{"start_time":"%s","method":"%s","path":"%s","protocol":"HTTP/1.1","response_code":200,` +
		`"bytes_sent":5120,"duration":12,"authority":"shop.test","user_agent":"Mozilla/5.0 (X11; Linux x86_64)"}` + "\n"},
}

// writeLog makes the hard case: short lines, most of them with a path of their own.
func writeLog(path, timeLayout, line string) (lines float64, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	out, random := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 2))
	skewed := rand.NewZipf(random, 1.1, 1, 1e6)
	at := time.Date(2025, 3, 5, 0, 0, 0, 0, time.UTC)
	for written := 0; written < logMB*bytesInMB && err == nil; lines++ {
		method := "GET"
		var target string
		switch n := random.Uint64(); random.IntN(5) {
		case 0:
			target = fmt.Sprint("/items/", 1+skewed.Uint64())
		case 1:
			target = fmt.Sprintf("/orders/%d/lines", 1+n%50e6)
		case 2:
			target = fmt.Sprintf("/carts/%08x-0000-4000-8000-%012x", n>>32, n>>16)
		case 3:
			target = fmt.Sprintf("/search?q=%x&page=%d", n, 1+n%9)
		default:
			method, target = "POST", fmt.Sprintf("/users/u%x/notes", n)
		}
		at = at.Add(10 * time.Millisecond)
		var size int
		size, err = fmt.Fprintf(out, line, at.Format(timeLayout), method, target)
		written += size
	}
	return lines, errors.Join(err, out.Flush(), file.Close())
}

func importedLog(ctx context.Context, b *bench) (targets []target, err error) {
	path := filepath.Join(b.dir, "access.log")
	defer os.Remove(path)
	printHeading(b.out, "Import of an access log of 1 GB, with millions of distinct paths", "format", "lines", "seconds", "CPU seconds", "resident MB")
	for _, format := range logFormats {
		lines, err := writeLog(path, format.timeLayout, format.line)
		if err != nil {
			return nil, err
		}
		all, err := interleave(ctx, 1, func(ctx context.Context) (sample, error) {
			start := time.Now()
			scenario, s, err := b.execute(ctx, b.binary, "import", path)
			if s.length = time.Since(start); err == nil && strings.Count(string(scenario), "- name:") != 5 {
				err = fmt.Errorf("the log's five routes became:\n%s", scenario)
			}
			return s, err
		})
		if err != nil {
			return nil, err
		}
		seconds, memory := all[0].median(func(s sample) float64 { return s.length.Seconds() }), all[0].median(sample.peakResident)
		printRow(b.out, format.name, lines, seconds, all[0].median(func(s sample) float64 { return s.cpu.Seconds() }), memory)
		targets = append(targets,
			target{"Time to import 1 GB of log, " + format.name, " s", seconds, 30},
			target{"Resident memory of that import, " + format.name, " MB", memory, 200})
	}
	return targets, nil
}
