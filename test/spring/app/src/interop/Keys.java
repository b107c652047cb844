package interop;

import java.util.Arrays;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.kafka.core.KafkaTemplate;

/** Sends keys with Java's own partitioner. */
public class Keys extends Scenario {
  @Autowired KafkaTemplate<Object, String> template;

  /** Takes "String" or "Long", and then the keys. */
  @Override
  void act(String... args) {
    for (var key : Arrays.copyOfRange(args, 1, args.length)) {
      template.send(prefix + "from-spring", args[0].equals("Long") ? (Object) Long.valueOf(key) : key, key);
    }
    template.flush();
  }
}
