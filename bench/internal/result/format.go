package result

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Number rounds to three significant digits.
func Number(x float64) string {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
	if x >= 100 || x == 0 {
		return humanize.Commaf(x)
	}
	return strconv.FormatFloat(x, 'f', min(4, 2-int(math.Floor(math.Log10(math.Abs(x))))), 64)
}

// String gives the median, and the range if there are several samples.
func (s Samples) String() string {
	switch len(s) {
	case 0:
		return ""
	case 1:
		return Number(s[0])
	}
	return fmt.Sprintf("%s (%s–%s)", Number(s.Median()), Number(slices.Min(s)), Number(slices.Max(s)))
}

// String lists the figures on a line.
func (f Figures) String() string {
	var parts []string
	for _, metric := range slices.Sorted(maps.Keys(f)) {
		parts = append(parts, fmt.Sprint(metric, " ", Number(f[metric])))
	}
	return strings.Join(parts, "; ")
}
