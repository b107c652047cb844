package triangle

// sum adds up the positions of one vertex. Floating-point addition depends on its
// order, and only within a vertex is that fixed: vertices never share a sum.
type sum struct {
	Total   Point `json:"total"`
	Samples int   `json:"samples"`
}

// plus adds a number of samples whose mean is p.
func (s sum) plus(p Point, samples int) sum {
	weight := float64(samples)
	return sum{Point{s.Total.X + weight*p.X, s.Total.Y + weight*p.Y}, s.Samples + samples}
}

func (s sum) mean() Point {
	return Point{s.Total.X / float64(s.Samples), s.Total.Y / float64(s.Samples)}
}
