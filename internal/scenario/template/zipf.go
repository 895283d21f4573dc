package template

import "math"

// zipf draws a rank from 1 to n with a chance in proportion to rank⁻ˢ, in
// constant time and memory, for any s from 0. It is Hörmann and Derflinger's
// rejection-inversion: draw from the curve x⁻ˢ by inverting its area, round, and
// keep the rank if the draw fell in the part of its strip that is its due.
type zipf struct {
	n, s float64
	// Areas are drawn between from and to. The first strip is cut to its due.
	from, to float64
	// A draw at most slack below its rank is always within that part.
	slack float64
}

func newZipf(n, s float64) zipf {
	z := zipf{n: n, s: s}
	z.from, z.to = z.area(1.5)-1, z.area(n+0.5)
	z.slack = 2 - z.reach(z.area(2.5)-math.Pow(2, -s))
	return z
}

// area is that under the curve from 1 to x.
func (z *zipf) area(x float64) float64 {
	if z.s == 1 {
		return math.Log(x)
	}
	return math.Expm1((1-z.s)*math.Log(x)) / (1 - z.s)
}

// reach is the inverse of area.
func (z *zipf) reach(area float64) float64 {
	if z.s == 1 {
		return math.Exp(area)
	}
	return math.Exp(math.Log1p((1-z.s)*area) / (1 - z.s))
}

func (z *zipf) draw(v *Values) uint64 {
	for {
		area := z.from + (z.to-z.from)*float64(v.Pick(1<<53))/(1<<53)
		x := z.reach(area)
		rank := max(math.Round(x), 1)
		if rank <= z.n && (rank == 1 || rank-x <= z.slack || area >= z.area(rank+0.5)-math.Pow(rank, -z.s)) {
			return uint64(rank)
		}
	}
}
