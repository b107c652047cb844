BROKERS ?= 3
FAULTS ?= 200
HISTORIES ?= 1000
SEED ?= 1
LINT_VERSION := 2.12.2
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/headwater/golangci-lint-$(LINT_VERSION)
LINT := $(TOOLS)/bin/golangci-lint
# The linter's cache holds findings with their files' paths, so each checkout needs its own: a finding
# from a checkout that is gone has lost the comment that excused it.
export GOLANGCI_LINT_CACHE := $(TOOLS)/cache/$(firstword $(shell pwd -P | cksum))
MODULES := $(dir $(shell git ls-files go.mod '*/go.mod'))
# With -trimpath, this shares its compiled packages with the static image.
NO_CGO := CGO_ENABLED=0 GOFLAGS="$(shell go env GOFLAGS) -trimpath"
ON_APACHE := HEADWATER_TEST_BROKER=apache go test -count=1 -p 1 -parallel 3 -timeout 20m

.PHONY: help demo test test-franz test-kafka test-postgres api test-registry cross vulncheck simulate faults database-faults fuzz bench lint

help: ## List these tasks
	@awk -F':.*## ' '/^[a-z-]+:.*## /{printf "%-16s %s\n", $$1, $$2}' Makefile

demo: ## Run the Kongo demo
	go run ./cmd/kongo demo

test: ## Run the tests on the embedded broker
	go test -race ./...
	cd test/msk && go test -race .

test-franz: ## Run the engine's process tests on franz-go, with both brokers
	go test -race -tags franz ./app ./test/api ./test/engine
	$(NO_CGO) $(ON_APACHE) ./test/engine

test-kafka: ## Run the tests that depend on the broker on Apache Kafka: the engine on confluent, Kongo on franz-go
	$(ON_APACHE) ./internal/kafka/confluent -run Conformance
	$(ON_APACHE) ./test/engine ./test/security ./test/spring -skip 'DamagedDirectory|InOneDirectory|DoesNotFitItsType|SIGTERMExitsInTimeWithHandlers'
	$(ON_APACHE) ./test/cli -run QuietChangelog
	$(ON_APACHE) ./test/console -run AnACL
	$(NO_CGO) $(ON_APACHE) ./test/kongo ./test/risk ./internal/kafka/franz ./test/security
	$(NO_CGO) $(ON_APACHE) ./test/orders ./test/engine -run 'EveryOrder|AShareGroup'

test-postgres: ## Run the database's tests on PostgreSQL, which they start
	HEADWATER_TEST_DATABASE=postgres go test -count=1 -race -parallel 8 ./test/database

api: ## Check that CHANGELOG.md names each break of the release's API
	scripts/check-api.sh

test-registry: ## Run the Schema Registry client's tests on Apicurio Registry
	scripts/test-registry.sh

cross: ## Build without cgo for other systems
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build ./...
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build ./...

vulncheck: ## Look for known vulnerabilities that the code can reach; needs the Go vulnerability database
	go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./...

simulate: ## Play HISTORIES simulated histories from SEED
	go test -count=1 -timeout 0 -tags synctests ./internal/testkit/simulation -histories $(HISTORIES) -seed $(SEED)

faults: ## Run FAULTS faults from SEED on three brokers, against both clients at over 500 records a second for each service
	HEADWATER_TEST_BROKER=apache go test -count=1 -v -timeout 0 ./test/engine -run FaultRun -every-setup -full-load -faults $(FAULTS) -seed $(SEED)

database-faults: ## Run orders book through FAULTS faults from SEED on PostgreSQL and BROKERS brokers
	HEADWATER_TEST_BROKER=apache HEADWATER_TEST_DATABASE=postgres go test -count=1 -v -timeout 0 ./test/database -run FaultRun -brokers $(BROKERS) -faults $(FAULTS) -seed $(SEED)

fuzz: ## Fuzz the parsers briefly
	go test ./internal/task/ledger -run '^$$' -fuzz FuzzRestore -fuzztime 200000x
	go test ./internal/order -run '^$$' -fuzz FuzzMarksAndStamps -fuzztime 20000x
	go test ./internal/state/changelog -run '^$$' -fuzz FuzzParseKey -fuzztime 100000x
	go test ./internal/state/shape -run '^$$' -fuzz FuzzAValueThatHasABound -fuzztime 50000x
	go test ./internal/format/registry -run '^$$' -fuzz FuzzUnframe -fuzztime 50000x
	go test ./internal/format/jsonobject -run '^$$' -fuzz Fuzz -fuzztime 10000x -fuzzminimizetime 1x
	go test ./codec -run '^$$' -fuzz FuzzJSON -fuzztime 20000x -fuzzminimizetime 1x
	go test ./codec/connect -run '^$$' -fuzz Fuzz -fuzztime 20000x -fuzzminimizetime 1x
	go test ./internal/format/keyform -run '^$$' -fuzz Fuzz -fuzztime 20000x -fuzzminimizetime 1x
	go test ./codec/javatime -run '^$$' -fuzz Fuzz -fuzztime 50000x
	go test ./internal/format/avrowire -run '^$$' -fuzz Fuzz -fuzztime 5000x -fuzzminimizetime 1x
	go test ./handlers/boat/nmea -run '^$$' -fuzz FuzzParse -fuzztime 30000x -fuzzminimizetime 1x

bench: ## Measure against the peers, and rewrite docs/performance.md
	cd bench && go run .

lint: $(LINT) ## Check formatting, types and lint in every module, and the pages' types
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	@set -e; for module in $(MODULES); do \
		echo "checking $$module"; \
		(cd $$module && go mod tidy -diff && go build ./... && go vet ./... && $(LINT) run ./...); \
	done
	npx --yes --package typescript@5.9.3 tsc --project .

# Building the linter takes minutes, so conda-forge's build comes first.
$(LINT):
ifneq ($(shell command -v micromamba),)
	micromamba create --yes --quiet --prefix $(TOOLS) --override-channels --channel conda-forge golangci-lint=$(LINT_VERSION)
else
	GOBIN=$(TOOLS)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
endif
