package bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;

/** The header that says what a record is. */
final class EventType {
  private static final String NAME = "event-type";

  static String of(Headers headers) {
    Header header = headers.lastHeader(NAME);
    return header == null || header.value() == null ? "" : new String(header.value(), UTF_8);
  }

  static Headers headers(String type) {
    return new RecordHeaders().add(NAME, type.getBytes(UTF_8));
  }
}
