package interop;

import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.avro.Conversions;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericFixed;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;

/** Apache Avro's own resolution, to compare Headwater's with. */
public class Resolution extends Scenario {
  private static final HexFormat HEX = HexFormat.of();
  private static final GenericData MODEL = new GenericData();

  static {
    List.of(new Conversions.DecimalConversion(), new TimeConversions.DateConversion(),
        new TimeConversions.TimeMillisConversion(), new TimeConversions.TimeMicrosConversion(),
        new TimeConversions.TimestampMillisConversion(), new TimeConversions.TimestampMicrosConversion(),
        new TimeConversions.TimestampNanosConversion(), new TimeConversions.LocalTimestampMillisConversion(),
        new TimeConversions.LocalTimestampMicrosConversion()).forEach(MODEL::addLogicalTypeConversion);
    MODEL.setFastReaderEnabled(false);
  }

  /**
   * Takes five arguments for each case: the writer's schema, the reader's, the reader's with the writer's logical
   * types, the data, and what Headwater has made of it. Java applies a reader's logical type to the writer's bare
   * number, so only the third schema gives the value that was written. It notes that value, the same after a trip
   * through the reader's schema, and Headwater's.
   */
  @Override
  void act(String... args) {
    for (int i = 0; i < args.length; i += 5) {
      Schema writer = parse(args[i]), reader = parse(args[i + 1]), faithful = parse(args[i + 2]);
      byte[] data = HEX.parseHex(args[i + 3]), ours = HEX.parseHex(args[i + 4]);
      notes.add(attempt(() -> read(writer, faithful, data)));
      notes.add(attempt(() -> read(reader, reader, write(reader, read(writer, faithful, data)))));
      notes.add(attempt(() -> read(reader, reader, ours)));
    }
  }

  private static Schema parse(String text) {
    return new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false).parse(text);
  }

  private static Object read(Schema writer, Schema reader, byte[] data) throws Exception {
    return new GenericDatumReader<>(writer, reader, MODEL).read(null, DecoderFactory.get().binaryDecoder(data, null));
  }

  private static byte[] write(Schema schema, Object datum) throws Exception {
    var bytes = new ByteArrayOutputStream();
    new GenericDatumWriter<>(schema, MODEL).write(datum, EncoderFactory.get().directBinaryEncoder(bytes, null));
    return bytes.toByteArray();
  }

  private static String attempt(Callable<Object> value) {
    try {
      return show(value.call());
    } catch (Exception e) {
      return "refused: " + e;
    }
  }

  /** Gives equal values the same text, with the class where a union's branches could be mistaken for each other. */
  private static String show(Object value) {
    if (value instanceof GenericRecord r) {
      return r.getSchema().getName() + r.getSchema().getFields().stream().map(f -> f.name() + "=" + show(r.get(f.pos()))).toList();
    } else if (value instanceof Map<?, ?> map) {
      return "map" + map.entrySet().stream().map(e -> e.getKey() + "=" + show(e.getValue())).sorted().toList();
    } else if (value instanceof List<?> list) {
      return list.stream().map(Resolution::show).toList().toString();
    } else if (value instanceof BigDecimal decimal) {
      return decimal.stripTrailingZeros().toPlainString();
    } else if (value instanceof ByteBuffer buffer) {
      var bytes = new byte[buffer.remaining()];
      buffer.duplicate().get(bytes);
      return "bytes:" + HEX.formatHex(bytes);
    } else if (value instanceof GenericFixed fixed) {
      return "fixed:" + HEX.formatHex(fixed.bytes());
    } else if (value instanceof CharSequence text) {
      return "string:" + text;
    }
    return value == null ? "null" : value.getClass().getSimpleName() + ":" + value;
  }
}
