package bench;

import org.springframework.kafka.annotation.KafkaHandler;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.stereotype.Component;

/** The twin of the Go package internal/order. */
@Component
@KafkaListener(topics = "${BENCH_TOPIC}")
public class Orders {
  public record Placed(
      String id, int customer, long serial, long sent, String sku, long quantity, long cents, String note) {}

  public record Cancelled(String id, int customer, long serial, long sent, long refund, String reason) {}

  private final Meter meter = new Meter(false);
  private final long waitMillis = Long.parseLong(Meter.plan("WAITMILLIS"));

  @KafkaHandler
  public void placed(Placed o) throws InterruptedException {
    handle(o.customer, o.sent, o.serial + o.quantity * o.cents + o.id.length() + o.sku.length() + o.note.length());
  }

  @KafkaHandler
  public void cancelled(Cancelled o) throws InterruptedException {
    handle(o.customer, o.sent, o.serial - o.refund + o.id.length() + o.reason.length());
  }

  private void handle(int customer, long sent, long value) throws InterruptedException {
    meter.arrived(sent);
    if (waitMillis > 0) {
      Thread.sleep(waitMillis);
    }
    meter.fold(customer, value);
    meter.handled();
  }
}
