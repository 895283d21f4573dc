package service

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// maskedLog takes a replica's output.
type maskedLog struct {
	*secret.Masker
	tail proc.Tail
	file *os.File // nil when only the tail is kept
}

func openLog(dir string, number int, secrets []string) (*maskedLog, error) {
	l := &maskedLog{}
	var to io.Writer = &l.tail
	if dir != "" {
		err := os.MkdirAll(dir, 0o755)
		if err == nil {
			l.file, err = os.Create(filepath.Join(dir, fmt.Sprintf("replica-%d.log", number)))
		}
		if err != nil {
			return nil, fmt.Errorf("keep the service's log: %w", err)
		}
		to = io.MultiWriter(to, bestEffort{l.file})
	}
	l.Masker = secret.NewMasker(to, secrets)
	return l, nil
}

// bestEffort hides write errors, so that a full disk costs the file but not the tail.
type bestEffort struct{ to io.Writer }

func (w bestEffort) Write(p []byte) (int, error) {
	_, _ = w.to.Write(p)
	return len(p), nil
}

// ending words the end of the log, to follow a message. The replica must have ended.
func (l *maskedLog) ending() string {
	_ = l.Flush()
	tail := l.tail.String()
	switch {
	case tail == "":
		return "; it printed nothing"
	case l.file == nil:
		return "; its log ends:" + tail
	default:
		return fmt.Sprintf("; its log, %s, ends:%s", l.file.Name(), tail)
	}
}

func (l *maskedLog) close() {
	_ = l.Flush()
	if l.file != nil {
		l.file.Close()
	}
}
