package console_test

import (
	"strings"
	"testing"

	"github.com/headwater/headwater/app"
)

var parts = app.Env(map[string]string{"PARTS": "Parts_EU", "KAFKA_CREATE_TOPICS": "false", "KAFKA_PARTITIONS": "3", "KAFKA_EU_SASL_MECHANISM": "scram-sha-512"})

func TestAServiceListsItsTopicsAndACLs(t *testing.T) {
	text := describe(t, "access", parts, app.Topics(app.Topic{Name: "counts", Partitions: 5, ReplicationFactor: 2, Config: map[string]string{"retention.ms": "1000"}}))
	requireLines(t, text,
		`test.spares +only read`, `test.counts +partitions=5 replication-factor=2 retention.ms=1000`,
		`test.spares-retry +partitions=3 cleanup.policy=delete max.message.bytes=1114124 retention.bytes=-1 retention.ms=2592000000`,
		`test.kongo-changelog +partitions=\d+ \(must be as many as test.kongo.events has\) cleanup.policy=compact .*`,
		`topic +test.spares +literal +Describe, DescribeConfigs, Read`, `topic +test.counts +literal +Describe, DescribeConfigs, Write`,
		`topic +test.spares-dlt +literal +.*Read, Write`, `topic +test.kongo-changelog +literal +.*Read, Write`, `topic +test.logs\. +prefix +.*Read, Write`,
		`group +test.parts +literal +Read`, `group +test.parts-retry +literal +Read`, `group +test.parts-dlt +literal +Read`,
		`group +test.replies.questions +prefix +Delete, Read`, `transactionalId +test.kongo- +prefix +Write`,
		`On cluster eu:\s+TOPIC +SETTINGS\s+test.notes +partitions=3`)
	if strings.Count(text, "transactionalId") != 1 || strings.Contains(text, "Create") {
		t.Errorf("it asks for too much:\n%s", text)
	}
}

func TestAServiceAsksToCreateOnlyWhatItWrites(t *testing.T) {
	requireLines(t, describe(t, "access", app.Env(map[string]string{"PARTS": "parts"})),
		`topic +test.spares +literal +Describe, DescribeConfigs, Read`, `topic +test.spares-dlt +literal +Create, .*`)
}

func TestAServiceAsksForWhatItsConsoleNeedsAndNoMore(t *testing.T) {
	const notes = `topic +test.spares-dlt-replays-changelog +literal +`
	requireLines(t, describe(t, "access", parts), notes+`Read`)
	requireLines(t, describe(t, "access", parts, app.Env(map[string]string{"CONSOLE_TOKEN_FILE": "not-at-hand"})),
		notes+`Describe, DescribeConfigs, Read, Write`, `topic +test.spares +literal +.*Write`, `transactionalId +test.spares-dlt-replay +literal +Write`)
	if text := describe(t, "access", parts, app.Env(map[string]string{"CONSOLE_ENABLED": "false"})); strings.Contains(text, "-replay") {
		t.Errorf("it asks for too much:\n%s", text)
	}
}

func TestAServiceWritesItsStrimziResources(t *testing.T) {
	text := describe(t, "strimzi:main", parts)
	requireLines(t, text,
		`kind: KafkaTopic\s+metadata:\s+name: "test-parts-eu-dlt-[0-9a-f]{8}"\s+labels: \{strimzi.io/cluster: "main"}\s+spec:\s+topicName: "test.Parts_EU-dlt"\s+partitions: 3`,
		`"cleanup.policy": "compact"`, `- resource: \{type: transactionalId, name: "test.kongo-", patternType: prefix}\s+operations: \[Write]`,
		`labels: \{strimzi.io/cluster: "eu"}\s+spec:\s+authentication: \{type: scram-sha-512}`)
	if strings.Contains(text, `topicName: "test.spares"`) {
		t.Errorf("it claims a topic that it only reads:\n%s", text)
	}
}

func TestNoTopicIsListedUnderAGuessedName(t *testing.T) {
	err := app.RunContext(t.Context(), app.Env(map[string]string{"HEADWATER_DESCRIBE": "access"}), varied(t))
	if err == nil || !strings.Contains(err.Error(), "PARTS: required") {
		t.Errorf("got %v", err)
	}
}
