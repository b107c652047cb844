package order_test

import (
	"encoding/hex"
	"reflect"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/record"
)

var noon = record.TimeOf(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))

func bytesOf(text string) []byte {
	data, _ := hex.DecodeString(text)
	return data
}

func markBytes(m order.Mark) []byte {
	topic := new(record.Topic)
	topic.Learn(record.Facts{Partitions: 1})
	return m.Records(topic)[0].Headers[0].Value
}

const (
	storedStamp = "0102" + "9898b5d9b3d68000" + "00000003" + "0000000000000009" + "0000000000000007" + "0000000000000000" + "696e"
	storedMark  = "01" + "0167" + "04" + "02" + "9898b5d9b3d68000"
	storedNote  = `{"version":1,"cursor":{"time":"2026-03-01T12:00:00Z","topic":"in","offset":9,"own":10},` +
		`"inputs":{"in":{"from":4,"to":12,"count":3,"watermark":"2026-03-01T12:00:00Z","running":[4,11],"late":{"11":5}}},` +
		`"parked":{"7":{"time":"2026-03-01T12:00:00Z","own":5}},"marks":{"g":["0001-01-01T00:00:00Z","2026-03-01T12:00:00Z"]}}`
)

func TestFormat1StaysAsItIs(t *testing.T) {
	stamp := order.Stamp{Time: noon, Origin: order.Origin{Topic: "in", Partition: 3, Offset: 9, Path: 7}, Passed: true}
	r := &record.Record{Headers: []record.Header{{Name: "headwater-order", Value: bytesOf(storedStamp)}}}
	if got, ok := order.StampOf(r, new(record.Slab)); !ok || got != stamp || !reflect.DeepEqual(stamp.Header(), r.Headers[0]) {
		t.Errorf("the stamp is read as %+v, and written as %x", got, stamp.Header().Value)
	}
	if source := order.AtSource(r); source.String() != "in/3" || source.Offset != 9 {
		t.Errorf("its source is %v at %d", source, source.Offset)
	}
	mark := order.Mark{Group: "g", Tasks: 4, Times: []order.TaskTime{{Task: 2, Time: noon}}}
	if got, err := order.ParseMark(bytesOf(storedMark)); err != nil || !reflect.DeepEqual(got, mark) || hex.EncodeToString(markBytes(mark)) != storedMark {
		t.Errorf("the mark is read as %+v, %v, and written as %x", got, err, markBytes(mark))
	}
	if note, err := order.ParseNote([]byte(storedNote)); err != nil || note.Parked[7].Time != noon || string(note.Encode()) != storedNote {
		t.Errorf("the note is written again as %s; error %v", note.Encode(), err)
	}
	if _, err := order.ParseNote([]byte(`{"version":2}`)); err == nil {
		t.Error("a later release's note is accepted")
	}
}

func TestATaskThatHasNotBeenHeardFromHoldsTheMarks(t *testing.T) {
	marks, groups := order.Marks{}, []string{"a", "b"}
	for _, step := range []struct {
		mark  order.Mark
		least record.Time
		group string
		task  int
	}{
		{order.Mark{Group: "a", Tasks: 1, Times: []order.TaskTime{{Time: 9}}}, 0, "b", -1},
		{order.Mark{Group: "b", Tasks: 2, Times: []order.TaskTime{{Time: 5}}}, 0, "b", 1},
		{order.Mark{Group: "b", Tasks: 2, Times: []order.TaskTime{{Time: 4}, {Task: 1, Time: 7}}}, 5, "b", 0},
		{order.Mark{Group: "a", Tasks: 2, Times: []order.TaskTime{{Time: 9}}}, 0, "a", 1},
	} {
		marks.Add(step.mark)
		if least, group, task := marks.Least(groups); least != step.least || group != step.group || task != step.task {
			t.Errorf("after %+v the least is %d, of task %d of %s", step.mark, least, task, group)
		}
	}
}

func FuzzMarksAndStamps(f *testing.F) {
	f.Add(bytesOf(storedMark))
	f.Add(bytesOf(storedStamp))
	f.Add([]byte{1, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		if mark, err := order.ParseMark(data); err == nil {
			order.Marks{}.Add(mark)
			if again, err := order.ParseMark(markBytes(mark)); err != nil || !reflect.DeepEqual(again, mark) {
				t.Errorf("%+v comes back as %+v, %v", mark, again, err)
			}
		}
		r := &record.Record{Headers: []record.Header{{Name: order.Header, Value: data}}}
		if stamp, ok := order.StampOf(r, new(record.Slab)); ok {
			if again, _ := order.StampOf(&record.Record{Headers: []record.Header{stamp.Header()}}, new(record.Slab)); again != stamp {
				t.Errorf("%+v comes back as %+v", stamp, again)
			}
		}
		order.AtSource(r)
	})
}
