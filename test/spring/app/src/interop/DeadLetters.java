package interop;

import java.nio.ByteBuffer;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.kafka.support.KafkaHeaders;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.util.backoff.FixedBackOff;

/** Dead-letters every record of one topic, and reads the dead letters of another. */
public class DeadLetters extends Scenario {
  @Bean
  static DefaultErrorHandler errorHandler(KafkaTemplate<?, ?> template) {
    return new DefaultErrorHandler(new DeadLetterPublishingRecoverer(template), new FixedBackOff(0, 0));
  }

  @KafkaListener(topics = "${prefix}java", groupId = "${prefix}spring")
  void fail(String value) {
    throw new IllegalStateException("out of stock");
  }

  @KafkaListener(topics = "${prefix}go-dlt", groupId = "${prefix}spring-dlt")
  void read(String value,
      @Header(KafkaHeaders.DLT_ORIGINAL_TOPIC) String topic,
      @Header(KafkaHeaders.DLT_ORIGINAL_PARTITION) byte[] partition,
      @Header(KafkaHeaders.DLT_ORIGINAL_OFFSET) byte[] offset,
      @Header(KafkaHeaders.DLT_ORIGINAL_TIMESTAMP) byte[] timestamp,
      @Header(KafkaHeaders.DLT_ORIGINAL_CONSUMER_GROUP) String group,
      @Header(KafkaHeaders.DLT_EXCEPTION_FQCN) String cause,
      @Header(KafkaHeaders.DLT_EXCEPTION_MESSAGE) String message) {
    note(value, topic, ByteBuffer.wrap(partition).getInt(), ByteBuffer.wrap(offset).getLong(),
        ByteBuffer.wrap(timestamp).getLong(), group, cause, message);
  }
}
