package bench;

import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.List;

/** Any of Kongo's events. The fields of other types are null. */
record Event(
    String id, String location, String time,
    String kind, Long maxLoadKg,
    Tagged goods, String tag,
    String metric, Double value) {

  record Tagged(String tag, Long weightKg, List<String> categories, String temperature, String useBy) {}

  /** An event that belongs in the dead-letter topic. */
  static final class Refused extends Exception {
    Refused(String reason) {
      super(reason, null, false, false);
    }
  }

  static void require(boolean holds, String field) throws Refused {
    if (!holds) {
      throw new Refused(field + " is missing or invalid");
    }
  }

  static boolean given(String text) {
    return text != null && !text.isEmpty();
  }

  /** Reads RFC 3339. The usual form bypasses the general parser, which is slow. */
  static Instant instant(String time) {
    if (time.length() == 20 && time.charAt(10) == 'T' && time.charAt(19) == 'Z') {
      return OffsetDateTime.of(
              number(time, 0, 4), number(time, 5, 7), number(time, 8, 10),
              number(time, 11, 13), number(time, 14, 16), number(time, 17, 19), 0, ZoneOffset.UTC)
          .toInstant();
    }
    return OffsetDateTime.parse(time).toInstant();
  }

  private static int number(String text, int from, int to) {
    return Integer.parseInt(text, from, to, 10);
  }
}
