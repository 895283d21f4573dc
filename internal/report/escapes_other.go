//go:build !windows

package report

import "os"

// enableEscapes has nothing to do: these terminals always read escape sequences.
func enableEscapes(*os.File) bool { return true }
