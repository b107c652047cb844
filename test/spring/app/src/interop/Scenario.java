package interop;

import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

/** An application that notes what its listeners receive, and acts when a test says so. */
@EnableAutoConfiguration
abstract class Scenario {
  final Queue<String> notes = new ConcurrentLinkedQueue<>();

  @Value("${prefix}")
  String prefix;

  void note(Object... parts) {
    notes.add(Arrays.stream(parts).map(String::valueOf).collect(Collectors.joining(" ")));
  }

  void act(String... args) throws Exception {
    throw new UnsupportedOperationException();
  }
}
