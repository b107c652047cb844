package triangle_test

import (
	"fmt"
	"time"

	"github.com/headwater/headwater/handlers/triangle"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener/listenertest"
)

func Example() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, triangle.Module)

	// B moves a metre away from A each minute. The last positions end the second minute.
	start := time.Date(2024, 5, 4, 9, 0, 0, 0, time.UTC)
	for second := range 121 {
		for i, at := range []triangle.Point{{X: 0, Y: 0}, {X: float64(4 + second/60), Y: 0}, {X: 0, Y: 3}} {
			p := triangle.Position{Triangle: "roof", Vertex: triangle.Vertices()[i], Time: start.Add(time.Duration(second) * time.Second), Point: at}
			a.Send(triangle.PositionsTopic, p.Key(), p)
		}
	}
	// The joiner waits until no more positions of this moment can come.
	a.Advance(time.Second)

	for _, m := range listenertest.Emitted[triangle.Triangle](a, triangle.TrianglesTopic) {
		fmt.Println(m.Value.Start.Format("15:04"), "AB", m.Value.Shape.AB, "area", m.Value.Shape.Area, "strain of AB", m.Value.Strain.AB)
	}
	// Output:
	// 09:00 AB 4 area 6 strain of AB 0
	// 09:01 AB 5 area 7.5 strain of AB 0.25
}
