package polar_test

import (
	"os"

	"github.com/headwater/headwater/handlers/boat/polar"
)

func ExampleDiagram_WriteTable() {
	diagram := polar.Diagram{}
	for _, cell := range []polar.Cell{
		{Bin: polar.Bin{WindKnots: 8, Angle: 50}, Samples: 3},
		{Bin: polar.Bin{WindKnots: 8, Angle: 90}, Samples: 40, Knots: 6},
		{Bin: polar.Bin{WindKnots: 12, Angle: 50}, Samples: 25, Knots: 6.1},
		{Bin: polar.Bin{WindKnots: 12, Angle: 90}, Samples: 31, Knots: 7.2},
	} {
		diagram[cell.Bin] = cell
	}
	_ = diagram.WriteTable(os.Stdout)
	// Output:
	// TWA\TWS	8	12
	// 50		6.1
	// 90	6.0	7.2
}
