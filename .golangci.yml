version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - unconvert
  settings:
    depguard:
      rules:
        one-client:
          files: ["**/*.go", "!**/internal/client/*.go", "!**/bench/**"]
          deny:
            - pkg: github.com/confluentinc/confluent-kafka-go/v2/kafka
              desc: only internal/client talks to the Kafka client
        public-api-only:
          files: ["**/handlers/**", "!$test"]
          deny:
            - pkg: github.com/headwater/headwater/internal
              desc: services use the public API alone
