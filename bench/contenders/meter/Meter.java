package bench;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** The JVM's twin of the Go package internal/meter. */
final class Meter {
  private static final long PRIME = 1099511628211L;

  private final long[] marks =
      Arrays.stream(plan("MARKS").split(",")).filter(s -> !s.isEmpty()).mapToLong(Long::parseLong).toArray();
  private final long[] digest = new long[10_000];
  private final AtomicLong count = new AtomicLong();
  private final List<Long> delays = new ArrayList<>();

  static String plan(String name) {
    return System.getenv("BENCH_" + name);
  }

  /** Calls for one slot must not overlap. */
  void fold(int slot, long value) {
    digest[slot] = digest[slot] * PRIME + value + 1;
  }

  void arrived(long sent) {
    if (sent == 0) {
      return;
    }
    long delay = now() - sent;
    synchronized (this) {
      delays.add(delay);
    }
  }

  void handled() {
    long n = count.incrementAndGet();
    for (long mark : marks) {
      if (mark == n) {
        mark(n);
      }
    }
  }

  synchronized void mark(long n) {
    long at = now();
    long cpu = ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    var line = new StringBuilder("{\"count\":").append(n).append(",\"at\":").append(at).append(",\"cpu\":").append(cpu);
    if (marks.length > 0 && n == marks[marks.length - 1]) {
      long sum = 0;
      for (long slot : digest) {
        sum = sum * 31 + slot;
      }
      line.append(",\"digest\":").append(sum).append(",\"delays\":").append(delays);
    }
    System.out.println(line.append('}'));
  }

  private static long now() {
    Instant now = Instant.now();
    return now.getEpochSecond() * 1_000_000_000 + now.getNano();
  }
}
