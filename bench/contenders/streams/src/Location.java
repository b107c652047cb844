package bench;

import java.nio.ByteBuffer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/** A stored location. Every event decodes it, so its form is binary. */
record Location(boolean truck, long maxLoad, long load) {
  static final Serde<Location> SERDE = Serdes.serdeFrom((topic, l) -> l.encode(), (topic, bytes) -> decode(bytes));

  Location plus(long weight) {
    return new Location(truck, maxLoad, load + weight);
  }

  private byte[] encode() {
    return ByteBuffer.allocate(17).put((byte) (truck ? 1 : 0)).putLong(maxLoad).putLong(load).array();
  }

  private static Location decode(byte[] bytes) {
    var in = ByteBuffer.wrap(bytes);
    return new Location(in.get() == 1, in.getLong(), in.getLong());
  }
}
