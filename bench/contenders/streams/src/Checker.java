package bench;

import static bench.Event.given;
import static bench.Event.require;

import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.time.DateTimeException;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * Kongo on the Processor API. The stores are where Headwater's state is. Each of the goods is
 * an entry under its location's prefix, so a move writes two small entries and a scan comes sorted.
 */
final class Checker implements Processor<String, byte[], String, byte[]> {
  record Violation(
      String event, String location, String time, String rule, List<String> goods, String subject, Long loadKg) {}

  private static final int TAGS_PER_RECORD = 5000;
  private static final ObjectReader EVENTS = Json.reader(Event.class);
  private static final Serializer<Violation> VIOLATIONS = Json.serde(Violation.class).serializer();
  private static final StringSerializer TEXT = new StringSerializer();

  private final Meter meter;
  private ProcessorContext<String, byte[]> context;
  private KeyValueStore<String, Location> locations;
  private KeyValueStore<String, Goods> goods;
  private long timestamp;

  private Checker(Meter meter) {
    this.meter = meter;
  }

  static Topology topology(String events, String violations, Meter meter) {
    var bytes = Serdes.ByteArray();
    return new Topology()
        .addSource("events", Serdes.String().deserializer(), bytes.deserializer(), events)
        .addProcessor("checker", () -> new Checker(meter), "events")
        // The cache merges a location's changes within a commit. On the goods it would only slow scans.
        .addStateStore(
            Stores.keyValueStoreBuilder(store("locations"), Serdes.String(), Location.SERDE)
                .withCachingEnabled(),
            "checker")
        .addStateStore(
            Stores.keyValueStoreBuilder(store("goods"), Serdes.String(), Goods.SERDE), "checker")
        .addSink("violations", violations, TEXT, bytes.serializer(), "checker")
        .addSink("refused", events + "-dlt", TEXT, bytes.serializer(), "checker");
  }

  private static KeyValueBytesStoreSupplier store(String name) {
    boolean onDisk = Boolean.parseBoolean(Meter.plan("ONDISK"));
    return onDisk ? Stores.persistentKeyValueStore(name) : Stores.inMemoryKeyValueStore(name);
  }

  @Override
  public void init(ProcessorContext<String, byte[]> context) {
    this.context = context;
    locations = context.getStateStore("locations");
    goods = context.getStateStore("goods");
  }

  @Override
  public void process(Record<String, byte[]> record) {
    timestamp = record.timestamp();
    try {
      require(record.value() != null, "value");
      handle(EventType.of(record.headers()), record.key(), EVENTS.readValue(record.value()));
    } catch (Event.Refused | IOException | DateTimeException | NumberFormatException e) {
      context.forward(record, "refused");
    }
    meter.handled();
  }

  private void handle(String type, String key, Event e) throws Event.Refused {
    require(e != null && given(e.id()) && given(e.time()), "id or time");
    require(given(e.location()) && e.location().equals(key), "location");
    long millis = Event.instant(e.time()).toEpochMilli();
    Location here = locations.get(key);
    require(here != null || type.equals("location.register"), "registration");
    switch (type) {
      case "location.register" -> register(e, here);
      case "rfid.load" -> load(e, here);
      case "rfid.unload" -> unload(e, here);
      case "sensor" -> {
        require(given(e.metric()) && e.value() != null, "metric or value");
        scan(e, "violation.sensor", Rules.forReading(e.metric(), e.value(), millis), null);
      }
      default -> throw new Event.Refused("unknown event-type");
    }
  }

  private void register(Event e, Location before) throws Event.Refused {
    boolean truck = "truck".equals(e.kind());
    require(truck ? e.maxLoadKg() != null && e.maxLoadKg() >= 0 : "warehouse".equals(e.kind()), "kind or max_load_kg");
    locations.put(e.location(), new Location(truck, truck ? e.maxLoadKg() : 0, before == null ? 0 : before.load()));
  }

  private void load(Event e, Location before) throws Event.Refused {
    Goods loaded = Goods.of(e.goods());
    String tag = e.goods().tag(), key = prefix(e) + tag;
    if (goods.get(key) != null) {
      report(e, "violation.inventory", "duplicate-load", List.of(tag), null, null);
      return;
    }
    Location here = before.plus(loaded.weight());
    if (here.truck()) {
      scan(e, "violation.colocation", Rules.forLoading(loaded), tag);
      if (here.load() > here.maxLoad()) {
        report(e, "violation.overload", "overload", List.of(tag), null, here.load());
      }
    }
    goods.put(key, loaded);
    locations.put(e.location(), here);
  }

  private void unload(Event e, Location here) throws Event.Refused {
    require(given(e.tag()), "tag");
    Goods left = goods.delete(prefix(e) + e.tag());
    if (left == null) {
      report(e, "violation.inventory", "missing-goods", List.of(e.tag()), null, null);
    } else {
      locations.put(e.location(), here.plus(-left.weight()));
    }
  }

  /** Applies all the rules in one pass over the location's goods. */
  private void scan(Event e, String type, List<Rules.Rule> rules, String subject) {
    if (rules.isEmpty()) {
      return;
    }
    var affected = new ArrayList<List<String>>();
    rules.forEach(rule -> affected.add(new ArrayList<>()));
    String prefix = prefix(e);
    try (var entries = goods.prefixScan(prefix, TEXT)) {
      while (entries.hasNext()) {
        var entry = entries.next();
        for (int i = 0; i < rules.size(); i++) {
          if (rules.get(i).affects().test(entry.value)) {
            affected.get(i).add(entry.key.substring(prefix.length()));
          }
        }
      }
    }
    for (int i = 0; i < rules.size(); i++) {
      report(e, type, rules.get(i).name(), affected.get(i), subject, null);
    }
  }

  private void report(Event e, String type, String rule, List<String> tags, String subject, Long load) {
    for (int from = 0; from < tags.size(); from += TAGS_PER_RECORD) {
      var part = tags.subList(from, Math.min(from + TAGS_PER_RECORD, tags.size()));
      byte[] value = VIOLATIONS.serialize(null, new Violation(e.id(), e.location(), e.time(), rule, part, subject, load));
      context.forward(new Record<>(e.location(), value, timestamp, EventType.headers(type)), "violations");
    }
  }

  private static String prefix(Event e) {
    return e.location() + '\0';
  }
}
