package reader_test

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/handlers/boat/reader"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// listen reads n readings from a gateway that sends each connection the next text,
// and then falls silent without closing it.
func listen(t *testing.T, n int, texts ...string) (readings []boat.Reading) {
	t.Helper()
	gateway, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer func() { _ = gateway.Close() }()
	serving.Go(func() {
		for _, text := range texts {
			conn, err := gateway.Accept()
			if err != nil {
				return
			}
			_, _ = io.WriteString(conn, text)
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	})

	feed, err := reader.NewFeed("TCP://" + gateway.Addr().String() + "/")
	if err != nil {
		t.Fatal(err)
	}
	feed.Silence = 500 * time.Millisecond
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	enough := errors.New("enough")
	if err := feed.Read(ctx, zap.NewNop(), new(reader.Counts), func(r boat.Reading) error {
		if readings = append(readings, r); len(readings) == n {
			return enough
		}
		return nil
	}); !errors.Is(err, enough) {
		t.Fatalf("after %d readings: %v", len(readings), err)
	}
	return readings
}

func TestSilentConnectionIsGivenUpAndItsHalfLineWithIt(t *testing.T) {
	line := sentences(wind)
	readings := listen(t, 2, line+line[:9], line[9:]+sentences("WIMWV,77,R,12,N,A"))
	if got := readings[1].(boat.Wind); got.Angle != 77 || got.Seq != 2 || got.FromLog() {
		t.Errorf("got %+v", got)
	}
}

func TestLiveWindTakesTheClockAndAFixItsOwnTime(t *testing.T) {
	before := time.Now().UTC().Truncate(time.Second)
	earlier := before.Add(-11 * time.Hour)
	readings := listen(t, 3, sentences(fixAt(earlier.Format("150405")), on("010220", "120000"), fixAt("120001"), wind))
	if got := origin(readings[0]).Time; !got.Equal(earlier) {
		t.Errorf("a fix without a date is at %v, want %v", got, earlier)
	}
	if got := origin(readings[1]).Time.Format(time.DateTime); got != "2020-02-01 12:00:01" {
		t.Errorf("a fix after a date is at %s", got)
	}
	if got := origin(readings[2]).Time; got.Before(before) || got.After(time.Now()) {
		t.Errorf("the wind is at %v", got)
	}
}
