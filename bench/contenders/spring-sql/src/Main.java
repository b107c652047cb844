package bench;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.transaction.annotation.Transactional;

/** Inserts a row for each order, in a transaction of its own. After a crash it would insert some again. */
@SpringBootApplication(proxyBeanMethods = false)
public class Main {
  public record Row(String id, long customer, long serial) {}

  private final Meter meter = new Meter(false);
  private final JdbcTemplate jdbc;

  public Main(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  @KafkaListener(topics = "${BENCH_TOPIC}")
  @Transactional
  public void insert(Row r) {
    jdbc.update("INSERT INTO orders (id, customer, serial) VALUES (?, ?, ?)", r.id, r.customer, r.serial);
    meter.handled();
  }

  public static void main(String[] args) {
    SpringApplication.run(Main.class, args);
  }
}
