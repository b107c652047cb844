package bench;

import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The twin of the Go package internal/stock, on an in-memory store. */
final class Shops implements Processor<String, Shops.Request, Void, Void> {
  record Request(int shop, int items) {}

  record Item(String sku, long quantity, long cents) {}

  private final Meter meter;
  private KeyValueStore<String, Item> items;

  private Shops(Meter meter) {
    this.meter = meter;
  }

  static Topology topology(String topic, Meter meter) {
    return new Topology()
        .addSource("requests", Serdes.String().deserializer(), Json.serde(Request.class).deserializer(), topic)
        .addProcessor("shops", () -> new Shops(meter), "requests")
        .addStateStore(
            Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("items"), Serdes.String(), Json.serde(Item.class)),
            "shops");
  }

  @Override
  public void init(ProcessorContext<Void, Void> context) {
    items = context.getStateStore("items");
  }

  @Override
  public void process(Record<String, Request> record) {
    String prefix = record.key() + '\0';
    switch (EventType.of(record.headers())) {
      case "stock.fill" -> fill(prefix, record.value());
      case "stock.ping" -> meter.handled();
      case "stock.audit" -> audit(prefix, record.value());
      default -> throw new IllegalArgumentException("unknown event-type");
    }
  }

  private void fill(String prefix, Request request) {
    for (int i = 0; i < request.items; i++) {
      var item = new Item("sku-" + i, 1 + i % 9, 1 + request.shop + i);
      items.put(prefix + item.sku, item);
    }
  }

  private void audit(String prefix, Request request) {
    long worth = 0;
    try (var entries = items.prefixScan(prefix, new StringSerializer())) {
      while (entries.hasNext()) {
        Item item = entries.next().value;
        worth += item.quantity * item.cents + item.sku.length();
      }
    }
    meter.fold(request.shop, worth);
    meter.handled();
  }
}
