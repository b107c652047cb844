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
  public static void main(String[] args) {
    var meter = new Meter();
    String topic = Meter.plan("TOPIC");
    Topology topology =
        switch (Meter.plan("JOB")) {
          case "kongo" -> Checker.topology(topic, Meter.plan("GROUP") + "-violations", meter);
          case "stock" -> Shops.topology(topic, meter);
          default -> throw new IllegalArgumentException("no job " + Meter.plan("JOB"));
        };
    var streams = new KafkaStreams(topology, config());
    streams.setGlobalStateRestoreListener(new RestoreMark(meter));
    streams.setStateListener(
        (now, before) -> {
          if (now == KafkaStreams.State.ERROR) {
            Runtime.getRuntime().halt(1);
          }
        });
    // By default Streams stays in the group, and the next run would wait out its session.
    var leave = CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> streams.close(leave)));
    streams.start();
  }

  private static Properties config() {
    var config = new Properties();
    config.put(StreamsConfig.APPLICATION_ID_CONFIG, Meter.plan("GROUP"));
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
