package bench;

import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/** Stored goods. Every scan decodes them, so their form is binary and the tag is in the key. */
record Goods(long weight, int categories, int temperature, long useByMillis) {
  static final int PERISHABLE = 1, HAZARDOUS = 2, FRAGILE = 4, EDIBLE = 8, MEDICINAL = 16, BULKY = 32, DRY = 64;

  private static final List<String> CATEGORIES =
      List.of("perishable", "hazardous", "fragile", "edible", "medicinal", "bulky", "dry");
  private static final List<String> CLASSES = List.of("frozen", "cold", "cool", "room", "ambient");
  private static final double[] LOWEST = {Double.NEGATIVE_INFINITY, 2, 8, 15, 1}, HIGHEST = {-20, 8, 15, 25, 30};

  static final Serde<Goods> SERDE = Serdes.serdeFrom((topic, g) -> g.encode(), (topic, bytes) -> decode(bytes));

  static Goods of(Event.Tagged g) throws Event.Refused {
    Event.require(g != null && Event.given(g.tag()), "goods.tag");
    Event.require(g.weightKg() != null && g.weightKg() >= 0, "goods.weight_kg");
    Event.require(g.categories() != null, "goods.categories");
    int categories = 0;
    for (String category : g.categories()) {
      int bit = category == null ? -1 : CATEGORIES.indexOf(category);
      Event.require(bit >= 0, "goods.categories");
      categories |= 1 << bit;
    }
    int temperature = g.temperature() == null ? -1 : CLASSES.indexOf(g.temperature());
    Event.require(g.temperature() == null || temperature >= 0, "goods.temperature");
    long useBy = g.useBy() == null ? Long.MAX_VALUE : Event.instant(g.useBy()).toEpochMilli();
    return new Goods(g.weightKg(), categories, temperature, useBy);
  }

  boolean isAny(int wanted) {
    return (categories & wanted) != 0;
  }

  boolean allows(double degrees) {
    return temperature < 0 || LOWEST[temperature] <= degrees && degrees <= HIGHEST[temperature];
  }

  private byte[] encode() {
    return ByteBuffer.allocate(18).putLong(weight).put((byte) categories).put((byte) temperature).putLong(useByMillis).array();
  }

  private static Goods decode(byte[] bytes) {
    var in = ByteBuffer.wrap(bytes);
    return new Goods(in.getLong(), in.get(), in.get(), in.getLong());
  }
}
