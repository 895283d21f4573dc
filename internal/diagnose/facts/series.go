package facts

// maxCells is where a series halves its resolution.
const maxCells = 192

// Series keeps the course of a step in bounded memory: the longer it gets, the
// more of its values each cell holds.
type Series[T interface{ Plus(T) T }] struct {
	Cells []T

	filled, width int // the values in the last cell, and in a full one
}

// Add takes the next value. Plus may reuse its receiver's memory.
func (s *Series[T]) Add(value T) {
	if last := len(s.Cells) - 1; s.filled < s.width {
		s.Cells[last] = s.Cells[last].Plus(value)
		s.filled++
		return
	}
	if s.width = max(s.width, 1); len(s.Cells) == maxCells {
		s.Cells, s.width = s.Parts(maxCells/2), 2*s.width
	}
	var empty T
	s.Cells, s.filled = append(s.Cells, empty.Plus(value)), 1
}

// Parts sums the cells into n of about the same length. There must be as many.
func (s *Series[T]) Parts(n int) []T {
	parts := make([]T, n)
	for i, cell := range s.Cells {
		at := i * n / len(s.Cells)
		parts[at] = parts[at].Plus(cell)
	}
	return parts
}
