package interop;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.Date;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.kafka.autoconfigure.KafkaProperties;
import org.springframework.kafka.annotation.KafkaHandler;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.support.JsonKafkaHeaderMapper;
import org.springframework.kafka.support.KafkaHeaders;
import org.springframework.kafka.support.serializer.JacksonJsonSerializer;
import org.springframework.messaging.MessageHeaders;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.support.MessageBuilder;
import tools.jackson.databind.cfg.DateTimeFeature;
import tools.jackson.databind.json.JsonMapper;

/** JSON with type ids, mapped headers and java.time fields. */
@KafkaListener(topics = "${prefix}to-spring", groupId = "${prefix}spring")
public class Typed extends Scenario {
  public record Placed(String id, Instant at, OffsetDateTime offset, ZonedDateTime zoned, Date legacy,
      LocalDateTime local, LocalDate day, Duration within) {}

  public record Cancelled(String id) {}

  @Autowired KafkaProperties properties;
  @Autowired KafkaTemplate<String, Object> template;

  @KafkaHandler
  void placed(Placed p, @Header("tenant") String tenant, @Header("trace") UUID trace, @Header("priority") int priority) {
    note("placed", p.id(), p.at(), p.offset().toInstant(), p.zoned().toInstant(), p.legacy().toInstant(),
        p.local(), p.day(), p.within(), tenant, trace, priority);
  }

  @KafkaHandler
  void cancelled(Cancelled c) {
    note("cancelled", c.id());
  }

  /** Sends a record whose type header the mapper writes as JSON. */
  private void sendQuoted() throws Exception {
    var mapper = new JsonKafkaHeaderMapper();
    mapper.setEncodeStrings(true);
    var record = new ProducerRecord<String, Object>(prefix + "to-go", "k", new Cancelled("o1"));
    mapper.fromHeaders(new MessageHeaders(Map.of("event-type", "order.cancelled")), record.headers());
    template.send(record).get();
  }

  /** Sends one record of each type, with times as "text", "nanos" or "millis"; or one that is "quoted". */
  @Override
  void act(String... args) throws Exception {
    var form = args[0];
    if (form.equals("quoted")) {
      sendQuoted();
      return;
    }
    var serializer = form.equals("text") ? new JacksonJsonSerializer<Object>() : new JacksonJsonSerializer<Object>(
        JsonMapper.builder()
            .enable(DateTimeFeature.WRITE_DATES_AS_TIMESTAMPS)
            .configure(DateTimeFeature.WRITE_DURATIONS_AS_TIMESTAMPS, form.equals("nanos"))
            .configure(DateTimeFeature.WRITE_DATE_TIMESTAMPS_AS_NANOSECONDS, form.equals("nanos")).build());
    var factory = new DefaultKafkaProducerFactory<>(properties.buildProducerProperties(), new StringSerializer(), serializer);
    var template = new KafkaTemplate<>(factory);
    var at = Instant.parse("2026-03-01T12:30:45.123Z");
    var zoned = at.atZone(ZoneId.of("Europe/Berlin"));
    var placed = new Placed(form, at, zoned.toOffsetDateTime(), zoned, Date.from(at),
        zoned.toLocalDateTime(), zoned.toLocalDate(), Duration.ofMillis(5_400_500));
    var headers = Map.of(KafkaHeaders.TOPIC, prefix + "to-go", KafkaHeaders.KEY, "k", "tenant", "Zürich", "priority", 7,
        "urgent", true, "trace", UUID.fromString("123e4567-e89b-12d3-a456-426614174000"), "sent", at, "due", zoned.toLocalDate());
    template.send(MessageBuilder.withPayload(placed).copyHeaders(headers).build()).get();
    template.send(prefix + "to-go", "k", new Cancelled(form)).get();
    factory.destroy();
  }
}
