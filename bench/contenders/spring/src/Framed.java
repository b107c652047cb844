package bench;

import com.google.protobuf.CodedInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.common.serialization.Deserializer;
import tools.jackson.databind.json.JsonMapper;

/** Values that are framed for a Schema Registry. Confluent's own deserializers are not on Maven Central. */
public final class Framed {
  private static final int HEADER = 5;

  /** Reads with Avro's fast reader, which it keeps for each schema id. */
  public static final class Avro implements Deserializer<Object> {
    private final Map<Integer, DatumReader<GenericRecord>> readers = new HashMap<>();
    private BinaryDecoder decoder;

    @Override
    public Object deserialize(String topic, byte[] data) {
      try {
        decoder = DecoderFactory.get().binaryDecoder(data, HEADER, data.length - HEADER, decoder);
        GenericRecord r = readers.computeIfAbsent(ByteBuffer.wrap(data).getInt(1), Avro::reader).read(null, decoder);
        String id = r.get(0).toString();
        int customer = (int) r.get(1);
        long serial = (long) r.get(2), sent = (long) r.get(3);
        return r.getSchema().getName().equals("Placed")
            ? new Orders.Placed(id, customer, serial, sent, r.get(4).toString(), (long) r.get(5), (long) r.get(6), r.get(7).toString())
            : new Orders.Cancelled(id, customer, serial, sent, (long) r.get(4), r.get(5).toString());
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    @SuppressWarnings("unchecked")
    private static DatumReader<GenericRecord> reader(int id) {
      try (var answer = URI.create(Meter.plan("REGISTRY") + "/schemas/ids/" + id).toURL().openStream()) {
        Schema schema = new Schema.Parser().parse(JsonMapper.shared().readTree(answer).get("schema").asString());
        return new GenericData().setFastReaderEnabled(true).createDatumReader(schema);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  /** Reads the messages of order.proto as generated code does, but with no builder. */
  public static final class Protobuf implements Deserializer<Object> {
    @Override
    public Object deserialize(String topic, byte[] data) {
      boolean placed = data[HEADER] == 0;
      int body = HEADER + (placed ? 1 : 2), customer = 0;
      var in = CodedInputStream.newInstance(data, body, data.length - body);
      String id = "", sku = "", text = "";
      long serial = 0, sent = 0, quantity = 0, cents = 0;
      try {
        for (int tag; (tag = in.readTag()) != 0; ) {
          switch (tag) {
            case 1 << 3 | 2 -> id = in.readStringRequireUtf8();
            case 2 << 3 -> customer = in.readInt32();
            case 3 << 3 -> serial = in.readInt64();
            case 4 << 3 -> sent = in.readInt64();
            case 5 << 3 | 2 -> sku = in.readStringRequireUtf8();
            case 6 << 3 -> quantity = in.readInt64();
            case 5 << 3, 7 << 3 -> cents = in.readInt64();
            case 6 << 3 | 2, 8 << 3 | 2 -> text = in.readStringRequireUtf8();
            default -> in.skipField(tag);
          }
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      return placed
          ? new Orders.Placed(id, customer, serial, sent, sku, quantity, cents, text)
          : new Orders.Cancelled(id, customer, serial, sent, cents, text);
    }
  }
}
