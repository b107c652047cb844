package interop;

import java.time.Duration;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.core.ConsumerFactory;
import org.springframework.kafka.core.ProducerFactory;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.KafkaMessageListenerContainer;
import org.springframework.kafka.requestreply.ReplyingKafkaTemplate;
import org.springframework.kafka.support.TopicPartitionOffset;
import org.springframework.messaging.handler.annotation.SendTo;

/** Both ends of request and reply. */
public class Replies extends Scenario {
  public record Question(int total) {}

  public record Quote(int price) {}

  @Autowired ProducerFactory<String, Question> producers;
  @Autowired ConsumerFactory<String, Quote> consumers;

  @KafkaListener(topics = "${prefix}ask-spring", groupId = "${prefix}spring")
  @SendTo
  Quote quote(Question question) {
    return new Quote(3 * question.total());
  }

  /** Asks with each total, and reads the replies from partition 2 alone. */
  @Override
  void act(String... totals) throws Exception {
    var replies = new ContainerProperties(new TopicPartitionOffset(prefix + "go-replies", 2, 0L));
    replies.setGroupId(prefix + "asker");
    var template = new ReplyingKafkaTemplate<>(producers, new KafkaMessageListenerContainer<>(consumers, replies));
    template.start();
    try {
      for (var total : totals) {
        var request = new ProducerRecord<>(prefix + "ask-go", total, new Question(Integer.parseInt(total)));
        note(template.sendAndReceive(request, Duration.ofSeconds(60)).get().value());
      }
    } finally {
      template.stop();
    }
  }
}
