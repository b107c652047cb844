package codec

// Registration says where a format's schemas are in a Schema Registry, for
// avro.Registered and its kin. The zero value is what Confluent's serializers
// do by default.
//
// Records are written with a 4-byte schema id. A GUID is read too, and either in the header
// __value_schema_id or __key_schema_id. A GUID that the registry cannot look up is undecodable.
// Data contract rules are not supported.
//
// The registry has 3 s to answer. A record whose id it does not know waits 5 s, in case a node
// lags, and holds up no other id. After a burst of 100, it is asked about 20 unknown ids a second.
// Until a replica has decoded one record, one whose schema does not fit and is not registered under
// its topic's subject waits too.
//
// An id is unique only within a context, so it is looked up along with the subject "<topic>-value"
// or "<topic>-key" of the topic that the record was first written to. If the writer has a context
// and another strategy, name the context.
type Registration struct {
	// Strategy names the subject that the schema is registered under.
	Strategy SubjectStrategy
	// Context is the registry's context, in place of SCHEMA_REGISTRY_CONTEXT.
	// The default context is ".".
	Context string
	// References are the schemas that an Avro or JSON schema refers to. Those of a
	// Protobuf message are its file's imports, and need no mention.
	References []Reference
}

// SubjectStrategy is one of Confluent's subject name strategies. A record's name is
// the full name of an Avro record or a Protobuf message, or a JSON schema's title.
type SubjectStrategy int

// The subject name strategies.
const (
	// TopicName is "<topic>-value" or "<topic>-key".
	TopicName SubjectStrategy = iota
	// RecordName is the record's name.
	RecordName
	// TopicRecordName is "<topic>-<record's name>".
	TopicRecordName
)

// Reference is a schema that another one refers to. It is registered, or looked up,
// before that one.
type Reference struct {
	// Name is what the other schema calls it: an Avro type's full name, or the
	// target of a JSON schema's $ref.
	Name string
	// Subject is Name unless it is set.
	Subject string
	// Schema is its text.
	Schema string
	// References are those that it refers to in turn.
	References []Reference
}
