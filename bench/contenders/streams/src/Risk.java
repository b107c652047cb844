package bench;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Joined;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The risk service, as the Go contender has it. Its windows have an hour's grace, where that one allows a second. */
final class Risk {
  record Payment(String id, String card, String merchant, long amount) {}

  record Limited(Payment payment, Long limit) {}

  record Decision(String payment, String decision, int recent) {}

  record Sum(int payments, long amount) {}

  record Takings(String merchant, String minute, int payments, long amount) {}

  record Visit(String card, String from, String to, long payments) {}

  private static final Duration GRACE = Duration.ofHours(1), GAP = Duration.ofMinutes(30), MINUTE = Duration.ofMinutes(1);
  private static final long DAY = Duration.ofDays(1).toMillis(), RECENT = Duration.ofMinutes(10).toMillis();
  private static final int PARTITIONS = 12;
  private static final Serde<String> KEYS = Serdes.String();
  private static final Serde<Payment> PAYMENTS = Json.serde(Payment.class);

  /** The results go to topics whose names start with that. */
  static Topology topology(String topic, String results, Meter meter) {
    var builder = new StreamsBuilder();
    builder.addStateStore(Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("counted"), KEYS, Serdes.Long()));
    builder.addStateStore(Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("recent"), KEYS, Json.serde(long[].class)).withCachingEnabled());
    var counted = builder.stream(topic, Consumed.with(KEYS, PAYMENTS)).processValues(Repeats::new, "counted");
    cards(by(counted.selectKey((id, p) -> p.card()), "by-card", meter), limits(builder, topic + "-cards"), results);
    merchants(by(counted.selectKey((id, p) -> p.merchant()), "by-merchant", meter), results);
    return builder.build();
  }

  private static KStream<String, Payment> by(KStream<String, Payment> keyed, String name, Meter meter) {
    return keyed.repartition(Repartitioned.with(KEYS, PAYMENTS).withName(name).withNumberOfPartitions(PARTITIONS)).peek((key, p) -> meter.handled());
  }

  private static KTable<String, Long> limits(StreamsBuilder builder, String topic) {
    var json = Json.serde(JsonNode.class);
    return builder
        .stream(topic, Consumed.with(json, json))
        .map((key, event) -> KeyValue.pair(payload(key).get("id").asText(), limitOf(event)))
        .repartition(Repartitioned.with(KEYS, Serdes.Long()).withName("limits").withNumberOfPartitions(PARTITIONS))
        .toTable(Materialized.<String, Long>as(Stores.persistentVersionedKeyValueStore("limits", Duration.ofDays(30))).withKeySerde(KEYS).withValueSerde(Serdes.Long()));
  }

  private static JsonNode payload(JsonNode node) {
    return node.has("payload") ? node.get("payload") : node;
  }

  private static Long limitOf(JsonNode event) {
    return event == null || payload(event).get("after").isNull() ? null : Long.valueOf(payload(event).get("after").get("limit").asLong());
  }

  private static void cards(KStream<String, Payment> payments, KTable<String, Long> limits, String results) {
    payments
        .leftJoin(limits, Limited::new, Joined.with(KEYS, PAYMENTS, Serdes.Long()))
        .processValues(Decide::new, "recent")
        .selectKey((card, d) -> d.payment())
        .to(results + "-decisions", Produced.with(KEYS, Json.serde(Decision.class)));
    payments
        .groupByKey(Grouped.with(KEYS, PAYMENTS))
        .windowedBy(SessionWindows.ofInactivityGapAndGrace(GAP.minusMillis(1), GRACE))
        .count(Materialized.<String, Long>as(Stores.inMemorySessionStore("visits", GAP.plus(GRACE))).withKeySerde(KEYS))
        .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
        .toStream()
        .filter((w, n) -> n != null)
        .map((w, n) -> KeyValue.pair(w.key(), new Visit(w.key(), text(w.window().start()), text(w.window().end()), n)))
        .to(results + "-visits", Produced.with(KEYS, Json.serde(Visit.class)));
  }

  private static void merchants(KStream<String, Payment> payments, String results) {
    var grouped = payments.groupByKey(Grouped.with(KEYS, PAYMENTS));
    grouped.aggregate(
        () -> 0L,
        (merchant, p, total) -> total + p.amount(),
        Materialized.<String, Long>as(Stores.inMemoryKeyValueStore("total")).withKeySerde(KEYS).withValueSerde(Serdes.Long()));
    grouped
        .windowedBy(TimeWindows.ofSizeAndGrace(MINUTE, GRACE))
        .aggregate(
            () -> new Sum(0, 0),
            (merchant, p, sum) -> new Sum(sum.payments() + 1, sum.amount() + p.amount()),
            Materialized.<String, Sum>as(Stores.inMemoryWindowStore("minutes", MINUTE.plus(GRACE), MINUTE, false))
                .withKeySerde(KEYS)
                .withValueSerde(Json.serde(Sum.class)))
        .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
        .toStream()
        .map((w, sum) -> KeyValue.pair(w.key(), new Takings(w.key(), text(w.window().start()), sum.payments(), sum.amount())))
        .to(results + "-takings", Produced.with(KEYS, Json.serde(Takings.class)));
  }

  private static String text(long millis) {
    return Instant.ofEpochMilli(millis).toString();
  }

  private static final class Repeats implements FixedKeyProcessor<String, Payment, Payment> {
    private FixedKeyProcessorContext<String, Payment> context;
    private KeyValueStore<String, Long> counted;

    @Override
    public void init(FixedKeyProcessorContext<String, Payment> context) {
      this.context = context;
      counted = context.getStateStore("counted");
      context.schedule(Duration.ofHours(12), PunctuationType.STREAM_TIME, this::forget);
    }

    private void forget(long now) {
      try (var all = counted.all()) {
        all.forEachRemaining(
            entry -> {
              if (entry.value != null && now - entry.value >= DAY) {
                counted.put(entry.key, null);
              }
            });
      }
    }

    @Override
    public void process(FixedKeyRecord<String, Payment> record) {
      Long last = counted.get(record.value().id());
      if (last == null || record.timestamp() - last >= DAY) {
        counted.put(record.value().id(), record.timestamp());
        context.forward(record);
      }
    }
  }

  private static final class Decide implements FixedKeyProcessor<String, Limited, Decision> {
    private FixedKeyProcessorContext<String, Decision> context;
    private KeyValueStore<String, long[]> recent;

    @Override
    public void init(FixedKeyProcessorContext<String, Decision> context) {
      this.context = context;
      recent = context.getStateStore("recent");
    }

    @Override
    public void process(FixedKeyRecord<String, Limited> record) {
      long at = record.timestamp();
      long[] before = recent.get(record.key()), times = new long[before == null ? 1 : before.length + 1];
      int kept = 0, count = 1;
      for (int i = 0; i < times.length - 1; i++) {
        if (at - before[i] < RECENT + GRACE.toMillis()) {
          times[kept++] = before[i];
        }
        if (before[i] <= at && at - before[i] < RECENT) {
          count++;
        }
      }
      times[kept++] = at;
      recent.put(record.key(), Arrays.copyOf(times, kept));
      Payment p = record.value().payment();
      Long limit = record.value().limit();
      String decision = limit == null ? "unknown_card" : p.amount() > limit ? "over_limit" : count > 5 ? "too_often" : "approved";
      context.forward(record.withValue(new Decision(p.id(), decision, count)));
    }
  }
}
