package anonymize

import (
	"regexp"
	"sync"
)

// lazy compiles a pattern at its first use. Compiled at start-up, this package's
// would cost every command a few megabytes and milliseconds.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
