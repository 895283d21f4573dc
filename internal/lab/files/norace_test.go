//go:build !race

package files

const downloads = 10_000
