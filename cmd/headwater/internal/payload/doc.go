// Package payload converts Avro, Protobuf and framed JSON to and from the JSON that
// the tool shows and takes, by schemas from a registry or from a file.
//
// It may import codec, topology, environ and the packages under internal/format.
package payload
