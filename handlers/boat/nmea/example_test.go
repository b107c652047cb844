package nmea_test

import (
	"fmt"
	"strings"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/handlers/boat/nmea"
)

func ExampleParse() {
	log := nmea.Format("WIMWV,42.0,R,18.52,K,A") + "\r\n$WIMWV,43.0,R,1"
	for line := range nmea.Lines(strings.NewReader(log)) {
		sentence, err := nmea.Parse(line)
		if err != nil {
			fmt.Println(err)
		} else if wind, ok := sentence.Reading.(boat.Wind); ok {
			fmt.Println(wind.Knots, "knots", wind.Reference, "from", wind.Angle)
		}
	}
	// Output:
	// 10 knots apparent from 42
	// no_checksum: the line may be cut off
}
