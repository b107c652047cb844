# Kafka, two replicas of Kongo and a simulated world, for a laptop:
#
#   docker compose -f deployments/compose.yaml up --build
#   docker compose -f deployments/compose.yaml up -d --no-deps --scale kongo=4 kongo
#
# Kafka, PostgreSQL and two replicas of `orders book`:
#
#   docker compose -f deployments/compose.yaml up --build book
name: kongo

x-kongo: &kongo
  build:
    context: ..
    args:
      COMMAND: kongo
  environment:
    KAFKA_BROKERS: kafka:19092
    LOG_FORMAT: console
  depends_on:
    kafka:
      condition: service_healthy
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than SHUTDOWN_TIMEOUT, which is 25s. Compose's own 10s could cut a drain short.
  stop_grace_period: 30s

services:
  kongo:
    <<: *kongo
    command: [check]
    restart: on-failure
    deploy:
      replicas: 2
    # Each replica gets a free port: docker compose port --index 1 kongo 8080
    ports: ["127.0.0.1::8080"]

  simulator:
    <<: *kongo
    command: [simulate, --rounds=100, --rate=1000]

  book:
    <<: *kongo
    profiles: [database]
    build:
      context: ..
      args:
        COMMAND: orders
    command: [book]
    environment:
      HEADWATER_DEVELOPMENT: "true"
      KAFKA_BROKERS: kafka:19092
      DATABASE_URL: postgres://headwater:headwater@postgres:5432/headwater
      LOG_FORMAT: console
    depends_on:
      kafka:
        condition: service_healthy
      postgres:
        condition: service_healthy
    restart: on-failure
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    profiles: [database]
    # For programs on the laptop: DATABASE_URL=postgres://headwater:headwater@127.0.0.1/headwater
    ports: ["127.0.0.1:5432:5432"]
    environment:
      POSTGRES_USER: headwater
      POSTGRES_PASSWORD: headwater
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=headwater]
      interval: 5s
      retries: 12

  kafka:
    image: apache/kafka:4.1.1
    # For programs on the laptop itself, whose default is localhost:9092.
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,LAPTOP://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,LAPTOP://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,LAPTOP:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 30s
      timeout: 20s
      start_period: 2m
      start_interval: 3s
