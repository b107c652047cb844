package interop;

import org.springframework.kafka.annotation.KafkaListener;

/** A member of the group that moves. */
public class Worker extends Scenario {
  @KafkaListener(topics = "${prefix}work", groupId = "${prefix}workers")
  void work(String value) {
    note(value);
  }
}
