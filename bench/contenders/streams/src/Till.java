package bench;

import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** Joins orders and their payments by key, as the Go contender's till does. */
final class Till implements Processor<String, Till.Event, String, Till.Account> {
  sealed interface Event {}

  record Placed(String id, String customer, long total) implements Event {}

  record Payment(String order, long amount) implements Event {}

  record Account(String customer, long total, long paid) {}

  private final Meter meter;
  private ProcessorContext<String, Account> context;
  private KeyValueStore<String, Account> accounts;

  private Till(Meter meter) {
    this.meter = meter;
  }

  static Topology topology(String topic, String outcomes, Meter meter) {
    var keys = Serdes.String();
    var accounts = Json.serde(Account.class);
    var store = Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("accounts"), keys, accounts);
    return new Topology()
        .addSource("orders", keys.deserializer(), Json.serde(Placed.class).deserializer(), topic)
        .addSource("payments", keys.deserializer(), Json.serde(Payment.class).deserializer(), topic + "-payments")
        .addProcessor("till", () -> new Till(meter), "orders", "payments")
        .addStateStore(store, "till")
        .addSink("outcomes", outcomes, keys.serializer(), accounts.serializer(), "till");
  }

  @Override
  public void init(ProcessorContext<String, Account> context) {
    this.context = context;
    accounts = context.getStateStore("accounts");
  }

  @Override
  public void process(Record<String, Event> record) {
    Account account = accounts.get(record.key());
    if (account == null) {
      account = new Account("", 0, 0);
    }
    if (record.value() instanceof Placed order) {
      account = new Account(order.customer, order.total, account.paid);
    } else if (record.value() instanceof Payment payment) {
      account = new Account(account.customer, account.total, account.paid + payment.amount);
    }
    if (account.total == 0 || account.paid < account.total) {
      accounts.put(record.key(), account);
    } else {
      accounts.put(record.key(), null);
      context.forward(new Record<>(record.key(), account, record.timestamp()));
    }
    meter.handled();
  }
}
