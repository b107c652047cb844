version: "2"
run:
  timeout: 10m
  build-tags: [synctests]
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
        confluent-behind-the-seam:
          files: ["**/*.go", "!**/internal/kafka/confluent/*.go", "!**/bench/**"]
          deny:
            - pkg: github.com/confluentinc/confluent-kafka-go
              desc: only internal/kafka/confluent talks to this client, which needs cgo
        public-api-only:
          files: ["**/handlers/**", "!$test"]
          deny:
            - pkg: github.com/headwater/headwater/internal
              desc: services use the public API alone
