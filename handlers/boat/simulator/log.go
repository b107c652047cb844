package simulator

import (
	"bufio"
	"fmt"
	"io"
	"math"

	"github.com/headwater/headwater/handlers/boat/nmea"
)

// WriteLog writes an RMC, a VHW, an MWV and an HDT sentence for every [Interval].
func (s Sail) WriteLog(w io.Writer) error {
	out := bufio.NewWriter(w)
	for m := range s.moments() {
		for _, body := range []string{
			fmt.Sprintf("GPRMC,%s,A,%s,N,%s,E,%.2f,%.1f,%s,,,S", m.time.Format("150405"),
				minutes(m.latitude, 2), minutes(m.longitude, 3), m.knots, m.heading, m.time.Format("020106")),
			fmt.Sprintf("IIVHW,%.1f,T,,M,%.2f,N,%.2f,K", m.heading, m.knots, m.knots*1.852),
			fmt.Sprintf("WIMWV,%.1f,R,%.2f,N,A", m.apparentAngle, m.apparentKnots),
			fmt.Sprintf("HEHDT,%.1f,T", m.heading),
		} {
			if _, err := out.WriteString(nmea.Format(body) + "\r\n"); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// minutes writes dddmm.mmmm. It rounds first, so that the minutes stay under 60.
func minutes(degrees float64, digits int) string {
	const perMinute, perDegree = 10_000, 60 * 10_000
	n := int(math.Round(degrees * perDegree))
	return fmt.Sprintf("%0*d%02d.%04d", digits, n/perDegree, n%perDegree/perMinute, n%perMinute)
}
