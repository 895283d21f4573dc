// Command bench measures the real chokepoint binary beside wrk, hey, vegeta and
// k6, against one nginx that it starts on loopback, and prints Markdown tables
// with each speed target. It is no part of the product, and sees chokepoint only
// as a user does: through its command line, its result and its recording.
package main
