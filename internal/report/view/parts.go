package view

import "github.com/chokepoint/chokepoint/internal/result"

// Parts lists the parts of a request's time in the order that every bar and
// legend shows them. A part's place here picks its colour and its glyph, so it
// looks the same in every report.
var Parts = []string{
	result.PartWorking, result.PartRowLock, result.PartTableLock, result.PartOtherLock,
	result.PartCPU, result.PartIO, result.PartCommit, result.PartInternal,
	result.PartSleep, result.PartIdleTx, result.PartService, result.PartGenerator,
}

// Total sums the parts that are positive.
func Total(parts []result.TimePart) float64 {
	var total float64
	for _, part := range parts {
		if part.MS > 0 {
			total += part.MS
		}
	}
	return total
}
