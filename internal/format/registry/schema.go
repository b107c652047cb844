package registry

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headwater/headwater/codec"
)

// Language is that of a schema.
type Language = sr.SchemaType

// The languages that a registry knows.
const (
	Avro       = sr.TypeAvro
	Protobuf   = sr.TypeProtobuf
	JSONSchema = sr.TypeJSON
)

// Schema is a schema with those that it refers to.
type Schema struct {
	Language   Language
	Text       string
	References []codec.Reference
}

// Imports lists each direct or indirect reference once, after those that it refers to.
func (s Schema) Imports() (imports []codec.Reference) {
	seen := map[string]bool{}
	var visit func([]codec.Reference)
	visit = func(references []codec.Reference) {
		for _, r := range references {
			if !seen[r.Name] {
				seen[r.Name] = true
				visit(r.References)
				imports = append(imports, r)
			}
		}
	}
	visit(s.References)
	return imports
}

var languageNames = map[Language]string{Avro: "Avro", Protobuf: "Protobuf", JSONSchema: "JSON Schema"}

// In returns an error unless the schema is in that language.
func (s Schema) In(language Language) error {
	if s.Language != language {
		return fmt.Errorf("it is not %s but %s", languageNames[language], languageNames[s.Language])
	}
	return nil
}
