package triangle_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/handlers/triangle"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func TestMinuteClosesAsSoonAsItsSlowestVertexHasPassedItsEnd(t *testing.T) {
	s := newScene(t)
	for minute := range 10 {
		s.fill(minute, "AB", right)
	}
	s.smooth(triangle.C, 36, right[2], 12)
	s.want()
	s.smooth(triangle.C, 48, right[2], 12)
	s.want("0 complete")

	r := s.Records(triangle.TrianglesTopic)[0]
	equal(t, "t triangle.complete", string(r.Key)+" "+string(r.Header("event-type")))
	equal(t, `{"triangle":"t","start":"2024-05-04T09:00:00Z","status":"complete","vertices":[`+
		`{"vertex":"A","x":0,"y":0,"samples":60},{"vertex":"B","x":4,"y":0,"samples":60},{"vertex":"C","x":0,"y":3,"samples":24}],`+
		`"shape":{"ab":4,"bc":5,"ca":3,"area":6},"strain":{"ab":0,"bc":0,"ca":0,"area":0}}`, string(r.Value))
}

func TestEachPositionWeighsTheSameInAMinutesMean(t *testing.T) {
	s := newScene(t)
	s.fill(0, "AC", right)
	s.smooth(triangle.B, 0, triangle.Point{X: 4}, 12)
	s.smooth(triangle.B, 48, triangle.Point{X: 9}, 3)
	equal(t, triangle.Corner{Vertex: triangle.B, Point: triangle.Point{X: 5}, Samples: 15}, s.triangles()[0].Corners[1])
}

func TestStrainIsAgainstTheFirstCompleteTriangleForGood(t *testing.T) {
	s := newScene(t)
	s.fill(0, "AB", doubled)
	s.fill(1, "ABC", right)
	s.fill(2, "ABC", doubled)
	s.fill(1000, "ABC", doubled)
	s.want("0 incomplete [C]", "1 complete", "2 complete", "1000 complete")
	for _, later := range s.triangles()[2:] {
		equal(t, &triangle.Strain{AB: 1, BC: 1, CA: 1, Area: 3}, later.Strain)
	}
}

func TestDegenerateTriangleIsNoReferenceButALaterCollapseHasAStrain(t *testing.T) {
	s := newScene(t)
	line := corners{{X: 0}, {X: 4}, {X: 2}}
	for minute, c := range []corners{{}, line, {{}, {X: 4}, {X: 2, Y: 0.001}}, {{}, {X: 1e-150}, {Y: 1e-150}}, right, line} {
		s.fill(minute, "ABC", c)
	}
	s.want("0 degenerate", "1 degenerate", "2 degenerate", "3 degenerate", "4 complete", "5 complete")
	all := s.triangles()
	equal(t, &triangle.Shape{AB: 4, BC: 2, CA: 2}, all[1].Shape)
	equal(t, nil, all[1].Strain)
	equal(t, -1, all[5].Strain.Area)
}

func TestMinuteWaitsThreeHoursOfStreamTimeForAVertexThatThenIsLate(t *testing.T) {
	s := newScene(t)
	s.fill(0, "A", right)
	s.fill(180, "A", right)
	s.Advance(24 * time.Hour)
	s.want()
	s.fill(181, "A", right)
	s.want("0 incomplete [B C]")
	equal(t, `{"triangle":"t","start":"2024-05-04T09:00:00Z","status":"incomplete","vertices":[{"vertex":"A","x":0,"y":0,"samples":60}],"missing":["B","C"]}`,
		string(s.Records(triangle.TrianglesTopic)[0].Value))

	s.smooth(triangle.B, 0, right[1], 12)
	s.wantLetter(triangle.JoinerTopic, "Late", "has closed")
	s.want("0 incomplete [B C]")
}

func TestRepeatedSmoothedVertexIsADeadLetterAndCountsOnce(t *testing.T) {
	s := newScene(t)
	s.fill(0, "AB", right)
	s.smooth(triangle.B, 48, doubled[1], 12)
	s.fill(0, "C", right)
	s.wantLetter(triangle.JoinerTopic, "Late", "vertex B has already passed 2024-05-04T09:01:00Z")
	equal(t, 4, s.triangles()[0].Shape.AB)
}

func TestBadSmoothedVertexIsADeadLetterThatNamesTheCauseAndClosesNothing(t *testing.T) {
	const good = `{"triangle":"t","vertex":"A","start":"2024-05-05T09:00:00Z","x":1,"y":2,"samples":12}`
	for _, c := range []struct{ old, new, cause string }{
		{`"A"`, `"a"`, `vertex "a" is not A, B or C`},
		{`"x":1,`, ``, "x is missing"},
		{`,"samples":12`, ``, "samples must be from 1"},
		{`00Z`, `05Z`, "not a multiple of 12s"},
		{`2024`, `2124`, "ahead of the clock"},
		{`"t"`, `"u"`, `key is "t", but must be "u"`},
	} {
		t.Run(c.cause, func(t *testing.T) {
			s := newScene(t)
			s.fill(0, "AB", right)
			s.toJoiner(strings.Replace(good, c.old, c.new, 1))
			s.wantLetter(triangle.JoinerTopic, "Undecodable", c.cause)
			s.want()
		})
	}
}

func TestTrianglesHaveTheSameBytesHoweverTheVerticesInterleave(t *testing.T) {
	const minutes = 4
	run := func(seed uint64) (values []string) {
		s, order := newScene(t), rand.New(rand.NewPCG(seed, 0))
		for sent := [3]int{}; sent != [3]int{5 * minutes, 5 * minutes, 5 * minutes}; {
			if v := order.IntN(3); sent[v] < 5*minutes {
				noise := rand.New(rand.NewPCG(uint64(v), uint64(sent[v])))
				s.smooth(triangle.Vertices()[v], 12*sent[v], triangle.Point{X: right[v].X + noise.Float64(), Y: right[v].Y + noise.Float64()}, 1+noise.IntN(12))
				s.Advance(time.Duration(order.IntN(1000)) * time.Millisecond)
				sent[v]++
			}
		}
		for _, r := range s.Records(triangle.TrianglesTopic) {
			values = append(values, string(r.Value))
		}
		return values
	}
	first := run(0)
	equal(t, minutes, len(first))
	for seed := range uint64(10) {
		equal(t, first, run(seed+1))
	}
}

func TestDelaysRunFromEmitToArrivalAndFromFirstArrivalToLast(t *testing.T) {
	s := newScene(t)
	for i, v := range triangle.Vertices() {
		emitted := listener.Header{Name: "emitted-at", Value: []byte(s.Now().Format(time.RFC3339Nano))}
		s.Advance(time.Duration(i+1) * time.Second)
		s.toJoiner(triangle.Smoothed{Triangle: "t", Vertex: v, Start: second(48), Point: right[i], Samples: 1}, emitted)
	}
	want := triangle.Delays{Triangle: "t", Start: nine, Travel: []float64{1, 2, 3}, Saturation: 5, Closed: s.Now()}
	equal(t, want, listenertest.Emitted[triangle.Delays](s.App, triangle.DelaysTopic)[0].Value)
}
