package interop;

import org.apache.kafka.clients.consumer.Consumer;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.listener.CommonErrorHandler;
import org.springframework.kafka.listener.MessageListenerContainer;

/** A worker that the broker is expected to turn away. */
public class Refused extends Worker {
  @Bean
  CommonErrorHandler errorHandler() {
    return new CommonErrorHandler() {
      @Override
      public void handleOtherException(Exception e, Consumer<?, ?> consumer, MessageListenerContainer container, boolean batch) {
        note(e.getMessage().contains("Cannot upgrade classic group") ? "refused" : e);
      }
    };
  }
}
