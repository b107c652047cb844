// The part of librdkafka's stable C interface that queue.c and queue.go use. The
// library itself is the one that confluent-kafka-go links.

#include <stddef.h>
#include <stdint.h>

enum { EVENT_FETCH = 0x2, EVENT_ERROR = 0x8, EVENT_REBALANCE = 0x10, EVENT_TOKEN_REFRESH = 0x100 };

typedef struct event event;

typedef struct {
  int err;
  void *topic;
  int32_t partition;
  void *value;
  size_t value_size;
  void *key;
  size_t key_size;
  int64_t offset;
} message;

typedef struct {
  char *topic;
  int32_t partition;
  int64_t offset;
  void *metadata;
  size_t metadata_size;
  void *opaque;
  int err;
  void *internal;
} partition;

typedef struct {
  int count, capacity;
  partition *items;
} partition_list;

event *rd_kafka_queue_poll(void *queue, int timeout_ms);
void rd_kafka_queue_yield(void *queue);
size_t rd_kafka_queue_length(void *queue);
void *rd_kafka_conf(void *client);
int rd_kafka_conf_set(void *conf, const char *name, const char *value, char *error, size_t error_size);
int rd_kafka_event_type(const event *);
int rd_kafka_event_error(event *);
const char *rd_kafka_event_error_string(event *);
int rd_kafka_event_error_is_fatal(event *);
partition *rd_kafka_event_topic_partition(event *);
partition_list *rd_kafka_event_topic_partition_list(event *);
const message *rd_kafka_event_message_next(event *);
void rd_kafka_event_destroy(event *);
void rd_kafka_topic_partition_destroy(partition *);
const char *rd_kafka_topic_name(const void *topic);
int64_t rd_kafka_message_timestamp(const message *, int *type);
int32_t rd_kafka_message_leader_epoch(const message *);
int rd_kafka_message_headers(const message *, void **headers);
int rd_kafka_header_get_all(const void *headers, size_t index, const char **name, const void **value, size_t *size);

// What follows is ours.

typedef struct {
  int64_t offset, timestamp;
  int32_t partition, leader_epoch, timestamp_type, err, headers;
  // The bytes of its key, value and header values together.
} summary;

enum { MAX_RECORDS = 256 };

// For each record, bytes has its topic (null if that of the record before), key and
// value, and each header's name and value. Each is a 32-bit length in the machine's
// order, -1 for null, and then that many bytes.
typedef struct {
  summary records[MAX_RECORDS];
  int count;
  char *bytes;
  size_t size, capacity;
  // The event that ended the batch, if any, which the caller must destroy.
  event *other;
} batch;

// Sets fetch.max.bytes in a running client, which reads it anew for each request.
void headwater_limit_fetches(void *client, int bytes);

// Waits only for the first event. It stops after max_bytes are passed.
void headwater_poll(void *queue, batch *b, int timeout_ms, int max_records, size_t max_bytes);
