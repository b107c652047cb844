package ledger

import (
	"bytes"
	"encoding/base64"
	"maps"
	"strings"
	"testing"
)

func TestAHundredParkedKeysFitBesideAFullListAndOnlyTheyNeedVersion2(t *testing.T) {
	const base = 1 << 60
	l := New(base)
	for offset, key := int64(base), uint64(0); l.CanPark(); key++ {
		for ; l.Fits(offset) && key == MaxParked-1; offset += 1000 {
			l.Deliver(offset)
		}
		l.Park(key<<56, base-int64(key))
	}
	restored, ours := Restore(base-MaxParked+1, l.Metadata())
	if !ours || len(l.Metadata()) > MaxMetadataBytes || !maps.Equal(restored.parked, l.parked) || restored.Start() != base || len(l.parked) != MaxParked {
		t.Fatalf("%d keys in %d bytes came back as %v", len(l.parked), len(l.Metadata()), restored.parked)
	}
	if _, ours := Restore(base, l.Metadata()); ours {
		t.Error("it was taken for another offset's")
	}
	for key := range l.Parked() {
		l.Unpark(key)
	}
	if !strings.HasPrefix(l.Metadata(), version1) {
		t.Errorf("got %s", l.Metadata())
	}
}

func TestTheChangelogMarkLeavesVersion1AsEarlierReleasesReadIt(t *testing.T) {
	l := New(5)
	plain := l.Metadata()
	l.Changelog = true
	before, _ := base64.RawStdEncoding.DecodeString(plain[len(version1):])
	after, err := base64.RawStdEncoding.DecodeString(l.Metadata()[len(version1):])
	if restored, _ := Restore(5, l.Metadata()); err != nil || !bytes.Equal(before, after) || !restored.Changelog {
		t.Errorf("got %q: %v", l.Metadata(), err)
	}
}
