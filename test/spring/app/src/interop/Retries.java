package interop;

import java.math.BigInteger;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.DltHandler;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;
import org.springframework.kafka.retrytopic.RetryTopicHeaders;
import org.springframework.kafka.support.KafkaHeaders;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/** Fails every attempt, through two retry topics. */
public class Retries extends Scenario {
  @Autowired KafkaListenerEndpointRegistry registry;

  @Bean
  static ThreadPoolTaskScheduler scheduler() {
    return new ThreadPoolTaskScheduler();
  }

  @RetryableTopic(attempts = "3", backOff = @BackOff(delay = 1000, multiplier = 2))
  @KafkaListener(id = "main", topics = "${prefix}parcels", groupId = "${prefix}shipping", autoStartup = "${all}")
  void ship(String value, @Header(KafkaHeaders.RECEIVED_TOPIC) String topic,
      @Header(name = RetryTopicHeaders.DEFAULT_HEADER_ATTEMPTS, required = false) Integer attempt,
      @Header(name = RetryTopicHeaders.DEFAULT_HEADER_BACKOFF_TIMESTAMP, required = false) byte[] due) {
    long early = due == null ? 0 : new BigInteger(due).longValue() - System.currentTimeMillis();
    note(value, topic.substring(prefix.length()), attempt, early <= 0 && early > -600_000 ? "due" : "early by " + early);
    throw new IllegalStateException("no carrier");
  }

  @DltHandler
  void giveUp(String value, @Header(KafkaHeaders.ORIGINAL_TOPIC) String origin) {
    note(value, "dead, from", origin.substring(prefix.length()));
  }

  /** Starts the main topic's listener alone, so that its retries are left for another service. */
  @Override
  void act(String... args) {
    registry.getListenerContainer("main").start();
  }
}
