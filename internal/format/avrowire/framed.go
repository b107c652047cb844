package avrowire

// Payload returns the Avro encoding of what follows a registry's frame. Confluent's
// serializers write a schema that is just "bytes" without its length.
func Payload(schema *Schema, framed []byte) []byte {
	if schema.Kind != Bytes {
		return framed
	}
	return appendText(nil, framed)
}

// Framed is the inverse of [Payload].
func Framed(schema *Schema, data []byte) []byte {
	if schema.Kind != Bytes {
		return data
	}
	w := walk(data)
	return w.bytes(schema)
}
