CREATE TABLE headwater_version (version integer PRIMARY KEY);

-- A row for each partition that a group reads. Records below the floor are finished.
CREATE TABLE headwater_partitions (
    id               integer PRIMARY KEY AUTOINCREMENT,
    group_name       text NOT NULL,
    topic            text NOT NULL,
    topic_id         text NOT NULL,
    partition_number integer NOT NULL,
    floor_offset     integer NOT NULL DEFAULT 0,
    epoch            integer NOT NULL DEFAULT 0,
    UNIQUE (group_name, topic, topic_id, partition_number)
);

-- A row for each record above the floor that has been handled, with what Kafka is to get for it.
CREATE TABLE headwater_inbox (
    partition_id  integer NOT NULL,
    record_offset integer NOT NULL,
    effects       blob,
    PRIMARY KEY (partition_id, record_offset)
);

-- Records that wait for their relay. Writers take turns, so the ids follow the commits.
CREATE TABLE headwater_outbox (
    id         integer PRIMARY KEY AUTOINCREMENT,
    relay      text NOT NULL,
    written_ms integer NOT NULL,
    record     blob NOT NULL
);
CREATE INDEX headwater_outbox_order ON headwater_outbox (relay, id);
