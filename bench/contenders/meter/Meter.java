package bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;

/** The JVM's twin of the Go package internal/meter. */
final class Meter {
  private static final long PRIME = 1099511628211L;

  private final long[] marks =
      Arrays.stream(plan("MARKS").split(",")).filter(s -> !s.isEmpty()).mapToLong(Long::parseLong).toArray();
  private final long[] digest = new long[10_000];
  private final AtomicLong count = new AtomicLong();
  private final List<Long> delays = new ArrayList<>();
  private final CountDownLatch done = new CountDownLatch(1);
  private final boolean rehearsal;

  /** The meter of a rehearsal reports nothing. */
  Meter(boolean rehearsal) {
    this.rehearsal = rehearsal;
  }

  void awaitLastMark() throws InterruptedException {
    done.await();
  }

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
    line.append(",\"jit\":").append(compilerNanos());
    if (marks.length > 0 && n == marks[marks.length - 1]) {
      long sum = 0;
      for (long slot : digest) {
        sum = sum * 31 + slot;
      }
      line.append(",\"digest\":").append(sum).append(",\"delays\":").append(delays);
      done.countDown();
    }
    if (!rehearsal) {
      System.out.println(line.append('}'));
    }
  }

  /** The CPU time of the JIT compiler's threads, from Linux's ticks of 10 ms. */
  private static long compilerNanos() {
    long ticks = 0;
    try (var threads = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
      for (Path thread : threads) {
        ticks += compilerTicks(thread);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return ticks * 10_000_000;
  }

  private static long compilerTicks(Path thread) {
    try {
      String stat = Files.readString(thread.resolve("stat"));
      String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ");
      return stat.contains("CompilerThre") ? Long.parseLong(fields[11]) + Long.parseLong(fields[12]) : 0;
    } catch (IOException ended) {
      return 0;
    }
  }

  private static long now() {
    Instant now = Instant.now();
    return now.getEpochSecond() * 1_000_000_000 + now.getNano();
  }
}
