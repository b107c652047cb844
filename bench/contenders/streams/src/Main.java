package bench;

import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.StateRestoreListener;

/** Runs the plan's job on Kafka Streams, exactly once. */
public final class Main {
  // By default Streams stays in the group, and the next run would wait out its session.
  private static final CloseOptions LEAVE =
      CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP);

  public static void main(String[] args) throws InterruptedException {
    String group = Meter.plan("GROUP"), violations = group + "-violations";
    for (int i = 0; i < Integer.parseInt(Meter.plan("REHEARSALS")); i++) {
      var meter = new Meter(true);
      var rehearsal = start(group + "-rehearsal-" + i, violations + "-rehearsed", meter);
      meter.awaitLastMark();
      rehearsal.close(LEAVE);
    }
    var streams = start(group, violations, new Meter(false));
    Runtime.getRuntime().addShutdownHook(new Thread(() -> streams.close(LEAVE)));
  }

  private static KafkaStreams start(String group, String violations, Meter meter) {
    String topic = Meter.plan("TOPIC");
    Topology topology =
        switch (Meter.plan("JOB")) {
          case "kongo" -> Checker.topology(topic, violations, meter);
          case "join" -> Till.topology(topic, violations, meter);
          case "risk" -> Risk.topology(topic, violations, meter);
          case "stock" -> Shops.topology(topic, meter);
          default -> throw new IllegalArgumentException("no job " + Meter.plan("JOB"));
        };
    var streams = new KafkaStreams(topology, config(group));
    streams.setGlobalStateRestoreListener(new RestoreMark(meter));
    streams.setStateListener(
        (now, before) -> {
          if (now == KafkaStreams.State.ERROR) {
            Runtime.getRuntime().halt(1);
          }
        });
    streams.start();
    return streams;
  }

  private static Properties config(String group) {
    var config = new Properties();
    config.put(StreamsConfig.APPLICATION_ID_CONFIG, group);
    config.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, Meter.plan("BROKERS"));
    config.put(StreamsConfig.NUM_STREAM_THREADS_CONFIG, Meter.plan("THREADS"));
    // This also sets the commit interval to 100 ms, which is Headwater's.
    config.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
    config.put(StreamsConfig.STATE_DIR_CONFIG, "state");
    config.put(StreamsConfig.ENABLE_METRICS_PUSH_CONFIG, false);
    config.put(StreamsConfig.producerPrefix(ProducerConfig.COMPRESSION_TYPE_CONFIG), "lz4");
    config.put(StreamsConfig.producerPrefix(ProducerConfig.BATCH_SIZE_CONFIG), 128 << 10);
    config.put(StreamsConfig.mainConsumerPrefix(ConsumerConfig.HEARTBEAT_INTERVAL_MS_CONFIG), 250);
    config.put(StreamsConfig.restoreConsumerPrefix(ConsumerConfig.MAX_POLL_RECORDS_CONFIG), 10_000);
    config.put(StreamsConfig.restoreConsumerPrefix(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG), 10);
    if (System.getenv("STATE_STANDBY") != null) {
      int session = 1000 * Integer.parseInt(System.getenv("KAFKA_SESSION_TIMEOUT").replace("s", ""));
      config.put(StreamsConfig.NUM_STANDBY_REPLICAS_CONFIG, 1);
      config.put(StreamsConfig.mainConsumerPrefix(ConsumerConfig.SESSION_TIMEOUT_MS_CONFIG), session);
    }
    return config;
  }

  /** Reports the count 0 when a restore begins, so that the JVM's start is not counted in it. */
  private record RestoreMark(Meter meter) implements StateRestoreListener {
    @Override
    public void onRestoreStart(TopicPartition partition, String store, long from, long to) {
      meter.mark(0);
    }

    @Override
    public void onBatchRestored(TopicPartition partition, String store, long offset, long records) {}

    @Override
    public void onRestoreEnd(TopicPartition partition, String store, long records) {}
  }
}
