package faults

// Small is a set whose large tables have a hundredth of their rows.
func Small(name string) []Case {
	var cases []Case
	for i, s := range sets[name] {
		d := newDraw(1, uint64(i))
		d.shrink = 100
		cases = append(cases, s(d))
	}
	return cases
}
