// Package lesson is the job of the design lesson: every reading must reach all
// goods at its location. Good number g is at location g modulo the locations.
package lesson

// Reading is a sensor's record.
type Reading struct {
	ID       string `json:"id"`
	Location int    `json:"location"`
	Time     string `json:"time"`
	Metric   string `json:"metric"`
	Value    int64  `json:"value"`
}

// Excess is how far the reading is above what that good can stand.
func (r Reading) Excess(good int) int64 { return max(0, r.Value-int64(good%30)) }
