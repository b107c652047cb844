package ledger

import (
	"strings"
	"testing"
)

func TestAnOriginComesBackAndLeavesTheRestAsItWas(t *testing.T) {
	book := New(7)
	book.Deliver(7)
	book.Finish(book.Deliver(9))
	book.Changelog = true
	for _, origin := range []Origin{{}, {Topic: 1}, {FingerprintOf("a"), FingerprintOf("b"), FingerprintOf("c"), 1 << 40, FingerprintOf("d"), 1 << 33, 1 << 20}} {
		metadata := origin.AddTo(book.Metadata())
		if got, rest := CutOrigin(metadata); got != origin || rest != book.Metadata() {
			t.Errorf("%+v came back as %+v and %q", origin, got, rest)
		}
		if restored, ours := Restore(7, metadata); !ours || restored.Metadata() != book.Metadata() {
			t.Errorf("%+v has changed the ledger", origin)
		}
	}
}

func TestAStoredOriginIsRead(t *testing.T) {
	bits := strings.NewReplacer("0", "\n", "1", "\r", " ", "").Replace("00000001 00000010 00000011 00000100 10101100 00000010 00000101")
	if got, rest := CutOrigin("hw1:" + bits + "AAA\n"); got != (Origin{2, 3, 4, 300, 5, 0, 0}) || rest != "hw1:AAA\n" {
		t.Errorf("got %+v and %q", got, rest)
	}
}

func TestAnOriginThatDoesNotFitIsLeftOut(t *testing.T) {
	long := version1 + strings.Repeat("A", MaxMetadataBytes-8)
	if (Origin{Topic: 1}).AddTo(long) != long {
		t.Error("the metadata has grown past the broker's limit")
	}
}
