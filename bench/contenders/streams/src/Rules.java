package bench;

import static bench.Goods.BULKY;
import static bench.Goods.DRY;
import static bench.Goods.EDIBLE;
import static bench.Goods.FRAGILE;
import static bench.Goods.HAZARDOUS;
import static bench.Goods.MEDICINAL;
import static bench.Goods.PERISHABLE;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** Kongo's rules. An event that triggers none needs no scan. */
final class Rules {
  record Rule(String name, Predicate<Goods> affects) {}

  private record Pair(String name, int a, int b) {}

  private static final List<Pair> APART =
      List.of(
          new Pair("fragile-bulky", FRAGILE, BULKY),
          new Pair("hazardous-edible", HAZARDOUS, EDIBLE),
          new Pair("hazardous-medicinal", HAZARDOUS, MEDICINAL),
          new Pair("edible-medicinal", EDIBLE, MEDICINAL),
          new Pair("hazardous-hazardous", HAZARDOUS, HAZARDOUS));

  static List<Rule> forLoading(Goods loaded) {
    var rules = new ArrayList<Rule>();
    for (Pair pair : APART) {
      int clashing = (loaded.isAny(pair.a) ? pair.b : 0) | (loaded.isAny(pair.b) ? pair.a : 0);
      if (clashing != 0) {
        rules.add(new Rule(pair.name, g -> g.isAny(clashing)));
      }
    }
    return rules;
  }

  static List<Rule> forReading(String metric, double value, long millis) {
    return switch (metric) {
      case "temp" -> List.of(
          new Rule("temperature", g -> !g.allows(value)),
          new Rule("expired", g -> g.isAny(PERISHABLE) && g.useByMillis() <= millis));
      case "humidity" -> when(value > 60, "humidity", PERISHABLE | EDIBLE | MEDICINAL | DRY);
      case "illuminance" -> when(value > 500, "light", PERISHABLE | MEDICINAL);
      case "acceleration" -> when(value >= 5, "shock", FRAGILE);
      case "vibrationDisplacement" -> when(value >= 10, "vibration", FRAGILE);
      case "vibrationVelocity" -> when(value >= 100, "vibration", FRAGILE);
      default -> List.of();
    };
  }

  private static List<Rule> when(boolean triggered, String name, int categories) {
    return triggered ? List.of(new Rule(name, g -> g.isAny(categories))) : List.of();
  }
}
