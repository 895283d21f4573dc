package stats

import "testing"

func TestShareRoseIsExact(t *testing.T) {
	// 1 of 4 against 3 of 4 has the chance (16 + 1) / 70.
	if !ShareRose(1, 4, 3, 4, 17.01/70) || ShareRose(1, 4, 3, 4, 16.99/70) {
		t.Error("the chance of a small table is wrong")
	}
	// The normal approximation makes the first far rarer than it is: about one in a hundred.
	if ShareRose(5, 1000, 1, 2, 0.005) || !ShareRose(1e6, 1e8, 2e6, 1e8, 1e-9) || ShareRose(1e6, 1e8, 1e6+10, 1e8, 0.05) {
		t.Error("the chance of a lopsided or a large table is wrong")
	}
}
