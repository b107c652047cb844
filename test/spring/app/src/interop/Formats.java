package interop;

import com.google.protobuf.Field;
import com.google.protobuf.Syntax;
import com.google.protobuf.Timestamp;
import com.google.protobuf.Type;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.Decoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.core.KafkaTemplate;

/** Keys and values as Apache Avro and protobuf-java write and read them. */
public class Formats extends Scenario {
  private static final Timestamp KEY = Timestamp.newBuilder().setSeconds(-5).setNanos(7).build();
  private static final Type VALUE = Type.newBuilder().setName("注文").setSyntax(Syntax.SYNTAX_PROTO3).addOneofs("a").addOneofs("")
      .addFields(Field.newBuilder().setNumber(-1).setPacked(true).setKind(Field.Kind.TYPE_BYTES)).build();

  @Autowired KafkaTemplate<byte[], byte[]> template;
  private volatile Schema keySchema, valueSchema;
  private volatile Object key, value;

  /** Sends a record in each format. It takes the Avro key's schema and JSON, and then the value's. */
  @Override
  void act(String... args) throws Exception {
    keySchema = new Schema.Parser().parse(args[0]);
    key = read(keySchema, DecoderFactory.get().jsonDecoder(keySchema, args[1]));
    valueSchema = new Schema.Parser().parse(args[2]);
    value = read(valueSchema, DecoderFactory.get().jsonDecoder(valueSchema, args[3]));
    template.send(prefix + "avro", write(keySchema, key), write(valueSchema, value)).get();
    template.send(prefix + "protobuf", KEY.toByteArray(), VALUE.toByteArray()).get();
  }

  @KafkaListener(topics = "${prefix}avro-back", groupId = "${prefix}spring-avro")
  void avro(ConsumerRecord<byte[], byte[]> r) throws IOException {
    note("avro", key.equals(read(keySchema, DecoderFactory.get().binaryDecoder(r.key(), null))),
        value.equals(read(valueSchema, DecoderFactory.get().binaryDecoder(r.value(), null))));
  }

  @KafkaListener(topics = "${prefix}protobuf-back", groupId = "${prefix}spring-protobuf")
  void protobuf(ConsumerRecord<byte[], byte[]> r) throws IOException {
    note("protobuf", KEY.equals(Timestamp.parseFrom(r.key())), VALUE.equals(Type.parseFrom(r.value())));
  }

  private static Object read(Schema schema, Decoder from) throws IOException {
    return new GenericDatumReader<>(schema).read(null, from);
  }

  private static byte[] write(Schema schema, Object datum) throws IOException {
    var bytes = new ByteArrayOutputStream();
    new GenericDatumWriter<>(schema).write(datum, EncoderFactory.get().directBinaryEncoder(bytes, null));
    return bytes.toByteArray();
  }
}
