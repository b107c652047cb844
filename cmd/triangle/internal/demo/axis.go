package demo

import "math"

// axis is a chart's vertical scale.
type axis struct {
	levels []float64
	// share is how far up a value lies, from 0 to 1.
	share func(value float64) float64
}

func linear(low, high float64) (a axis) {
	step := roundStep((high - low) / 4)
	first, last := math.Floor(low/step), math.Ceil(high/step)
	for n := first; n <= last; n++ {
		a.levels = append(a.levels, n*step)
	}
	a.share = func(value float64) float64 { return (value/step - first) / (last - first) }
	return a
}

// logarithmic starts at 1, where it also puts anything less.
func logarithmic(_, high float64) (a axis) {
	powers := max(1, math.Ceil(math.Log10(high)))
	for n := range int(powers) + 1 {
		a.levels = append(a.levels, math.Pow10(n))
	}
	a.share = func(value float64) float64 { return math.Log10(max(value, 1)) / powers }
	return a
}

// roundStep returns the least of 1, 2 and 5 times a power of ten that is no less than rough.
func roundStep(rough float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= rough {
			return factor * power
		}
	}
	return 10 * power
}
