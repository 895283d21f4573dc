package record

import (
	"math"
	"math/bits"
	"slices"
	"time"
)

// Histogram is a sparse histogram of durations: buckets in ascending order,
// each under 0.8% wide. The zero value is empty and ready to use.
//
// The bucket layout is HdrHistogram's, but it is part of the file format, so
// it is spelled out here and not left to a library. Each bucket also keeps its
// sum, which makes the mean exact and a percentile of equal values exact too.
type Histogram []Bucket

// Bucket is {index, count, sum in nanoseconds}. It is an array so that a
// recording spends no bytes on field names.
type Bucket [3]int64

// subBucketBits gives 128 buckets to each doubling.
const subBucketBits = 7

// BucketIndex returns the index of the bucket that holds d.
func BucketIndex(d time.Duration) int64 {
	v := uint64(max(d, 0))
	shift := max(bits.Len64(v)-subBucketBits-1, 0)
	return int64(shift)<<subBucketBits + int64(v>>shift)
}

// Add counts one duration.
func (h *Histogram) Add(d time.Duration) {
	h.add(Bucket{BucketIndex(d), 1, int64(max(d, 0))})
}

// Merge adds every value of other.
func (h *Histogram) Merge(other Histogram) {
	for _, b := range other {
		h.add(b)
	}
}

func (h *Histogram) add(b Bucket) {
	// The generator comes here twice a request, where slices.BinarySearchFunc's calls would show.
	buckets, i := *h, 0
	for end := len(buckets); i < end; {
		if middle := (i + end) >> 1; buckets[middle][0] < b[0] {
			i = middle + 1
		} else {
			end = middle
		}
	}
	if i == len(buckets) || buckets[i][0] != b[0] {
		*h = slices.Insert(*h, i, b)
		return
	}
	(*h)[i][1] += b[1]
	(*h)[i][2] += b[2]
}

// Count returns the number of values.
func (h Histogram) Count() int64 {
	var n int64
	for _, b := range h {
		n += b[1]
	}
	return n
}

// Mean returns the exact mean, or 0 when empty.
func (h Histogram) Mean() time.Duration {
	var n, sum float64
	for _, b := range h {
		n += float64(b[1])
		sum += float64(b[2])
	}
	if n == 0 {
		return 0
	}
	return time.Duration(sum / n)
}

// Quantile returns the value at q, from 0 to 1, by nearest rank; 0 when empty.
func (h Histogram) Quantile(q float64) time.Duration {
	// The epsilon keeps 0.07 × 100 = 7.000000000000001 from rounding up to 8.
	rank := max(int64(math.Ceil(q*float64(h.Count())-1e-9)), 1)
	for _, b := range h {
		if rank -= b[1]; rank <= 0 {
			return b.mean()
		}
	}
	return 0
}

// CountBelow returns how many values are less than d.
func (h Histogram) CountBelow(d time.Duration) int64 {
	var n int64
	for _, b := range h {
		if b.mean() < d {
			n += b[1]
		}
	}
	return n
}

func (b Bucket) mean() time.Duration {
	return time.Duration(b[2] / max(b[1], 1))
}
