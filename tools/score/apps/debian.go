package apps

import (
	"os"
	"path/filepath"
	"strings"
)

// unpacked returns the paths that match patterns among unpacked Debian
// packages, and then those of the system: the install script unpacks only what
// the system lacks. Debian's paths hold versions and the architecture.
func unpacked(name string, patterns ...string) []string {
	var paths []string
	for _, root := range []string{installed(name, ""), "/"} {
		for _, pattern := range patterns {
			matches, _ := filepath.Glob(filepath.Join(root, pattern))
			paths = append(paths, matches...)
		}
	}
	return paths
}

// firstUnpacked is the first of those. Without one it is the pattern itself, so
// that the error of whatever uses it says what is missing.
func firstUnpacked(name, pattern string) string {
	return append(unpacked(name, pattern), installed(name, pattern))[0]
}

func searchPath(variable string, paths []string) string {
	return variable + "=" + strings.Join(paths, string(os.PathListSeparator))
}

// libraries is the environment in which an unpacked program finds its libraries.
func libraries(name string) []string {
	return []string{searchPath("LD_LIBRARY_PATH", unpacked(name, "usr/lib/*-linux-gnu"))}
}
