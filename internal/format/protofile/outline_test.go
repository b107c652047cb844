package protofile_test

import (
	"slices"
	"testing"

	"github.com/bufbuild/protocompile"

	"github.com/headwater/headwater/internal/format/protofile"
)

func TestIndexesDoNotCountAMapsEntry(t *testing.T) {
	source := protocompile.SourceAccessorFromMap(map[string]string{
		"a.proto": `syntax = "proto3"; message Outer { map<string,string> tags = 1; message A {} message B {} }`,
	})
	files, err := (&protocompile.Compiler{Resolver: &protocompile.SourceResolver{Accessor: source}}).Compile(t.Context(), "a.proto")
	if err != nil {
		t.Fatal(err)
	}
	nested := files[0].Messages().Get(0).Messages()
	if a, b := protofile.Indexes(nested.ByName("A")), protofile.Indexes(nested.ByName("B")); !slices.Equal(a, []int{0, 0}) || !slices.Equal(b, []int{0, 1}) {
		t.Errorf("A has %v, and B %v", a, b)
	}
}
