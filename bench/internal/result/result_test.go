package result

import (
	"path/filepath"
	"reflect"
	"testing"
)

func TestRunningOneWorkloadAgainKeepsTheOthers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	measured := func(name string, seconds float64) Workload {
		return Workload{Name: name, Cases: []Case{{"headwater", map[Metric]Samples{Seconds: {seconds}}}}}
	}
	for _, w := range []Workload{measured("kongo", 1), measured("restore", 2), measured("kongo", 3)} {
		stored, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		stored.Put(w)
		if err := stored.Save(path); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := Load(path); err != nil || !reflect.DeepEqual(stored, Set{measured("kongo", 3), measured("restore", 2)}) {
		t.Errorf("the file holds %v, error %v", stored, err)
	}
}
