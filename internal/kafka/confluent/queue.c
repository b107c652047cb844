//go:build cgo

#include "queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void put(batch *b, const void *data, size_t size) {
  int32_t length = data ? (int32_t)size : -1;
  size = data ? size : 0;
  size_t end = b->size + sizeof length + size;
  if (end > b->capacity) {
    b->capacity = end + end / 2;
    // Go too ends the process when memory runs out.
    if (!(b->bytes = realloc(b->bytes, b->capacity))) abort();
  }
  memcpy(b->bytes + b->size, &length, sizeof length);
  if (size) memcpy(b->bytes + end - size, data, size);
  b->size = end;
}

static void put_message(batch *b, const message *m, const char *topic) {
  summary *s = &b->records[b->count++];
  *s = (summary){.offset = m->offset, .partition = m->partition, .leader_epoch = rd_kafka_message_leader_epoch(m), .err = m->err};
  s->timestamp = rd_kafka_message_timestamp(m, &s->timestamp_type);
  put(b, topic, topic ? strlen(topic) : 0);
  put(b, m->key, m->key_size);
  put(b, m->value, m->value_size);

  void *headers;
  const char *name;
  const void *value;
  size_t size;
  if (rd_kafka_message_headers(m, &headers) != 0) return;
  for (; rd_kafka_header_get_all(headers, s->headers, &name, &value, &size) == 0; s->headers++) {
    put(b, name, strlen(name));
    put(b, value, size);
  }
}

void headwater_limit_fetches(void *client, int bytes) {
  char value[16], error[128];
  snprintf(value, sizeof value, "%d", bytes);
  rd_kafka_conf_set(rd_kafka_conf(client), "fetch.max.bytes", value, error, sizeof error);
}

void headwater_poll(void *queue, batch *b, int timeout_ms, int max_records, size_t max_bytes) {
  if (b->capacity > 4 * max_bytes) {
    // One huge record must not keep its room for good.
    free(b->bytes);
    b->bytes = NULL;
    b->capacity = 0;
  }
  b->count = 0;
  b->size = 0;
  b->other = NULL;
  // The subscription keeps a topic's handle alive, so equal handles are one topic.
  const void *last_topic = NULL;
  for (; b->count < max_records && b->count < MAX_RECORDS && b->size < max_bytes; timeout_ms = 0) {
    event *e = rd_kafka_queue_poll(queue, timeout_ms);
    if (rd_kafka_event_type(e) != EVENT_FETCH) {
      b->other = e;
      return;
    }
    const message *m = rd_kafka_event_message_next(e);
    put_message(b, m, m->topic && m->topic != last_topic ? rd_kafka_topic_name(m->topic) : NULL);
    last_topic = m->topic;
    rd_kafka_event_destroy(e);
  }
}
