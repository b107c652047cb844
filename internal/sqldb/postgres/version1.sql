CREATE TABLE headwater_version (version integer PRIMARY KEY);

-- A row for each partition that a group reads. Records below the floor are finished.
CREATE TABLE headwater_partitions (
    id               bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    group_name       text NOT NULL,
    topic            text NOT NULL,
    topic_id         text NOT NULL,
    partition_number integer NOT NULL,
    floor_offset     bigint NOT NULL DEFAULT 0,
    epoch            bigint NOT NULL DEFAULT 0,
    UNIQUE (group_name, topic, topic_id, partition_number)
) WITH (fillfactor = 50);

-- A row for each record above the floor that has been handled, with what Kafka is to get for it.
CREATE TABLE headwater_inbox (
    partition_id  bigint NOT NULL,
    record_offset bigint NOT NULL,
    effects       bytea,
    PRIMARY KEY (partition_id, record_offset)
);

-- Records that wait for their relay.
CREATE TABLE headwater_outbox (
    relay      text NOT NULL,
    id         bigint GENERATED ALWAYS AS IDENTITY,
    written_ms bigint NOT NULL,
    record     bytea NOT NULL,
    PRIMARY KEY (relay, id)
);

-- A row gets a new id as its transaction commits, so that the ids follow the commits.
CREATE FUNCTION headwater_outbox_renumber() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    UPDATE headwater_outbox SET id = DEFAULT WHERE relay = NEW.relay AND id = NEW.id;
    RETURN NULL;
END
$$;
CREATE CONSTRAINT TRIGGER renumber AFTER INSERT ON headwater_outbox
    DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION headwater_outbox_renumber();
