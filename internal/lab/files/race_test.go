//go:build race

package files

// The race detector makes a download many times dearer, and needs few to see
// every path.
const downloads = 300
