package kafka

// Identity tells a cluster and its topics from others of the same names. An id is empty if the
// broker has none.
type Identity struct {
	Cluster string
	// Topics leaves out those that do not exist.
	Topics map[string]TopicIdentity
}

// TopicIdentity has an ID as [Admin.TopicID] returns it.
type TopicIdentity struct {
	ID         string
	Partitions int32
}
