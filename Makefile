# `make test` needs Go and either apt or Homebrew; it installs the rest.

CHOKEPOINT_TOOLS ?= /var/tmp/chokepoint-tools-$(shell id -u)
export CHOKEPOINT_TOOLS

PACKAGES ?= ./...
# Packages tested at once. Most wait more than they compute, so this may exceed the cores.
AT_ONCE ?= 4
PG_VERSIONS ?= 14 15 16 17 18
SEEDS ?= 1

.PHONY: build test test-versions lint score score-apart score-proofs score-specs score-capacity bench dist remake

build:
	go build -o chokepoint ./cmd/chokepoint

# gotestsum ends with every test that was skipped, and why.
test:
	scripts/install-test-tools base
	go test -count=1 -vet=off -run TestEveryVolumeAndInventory/folder ./internal/lab/files # in full, which is too slow under the race detector
	GORACE=atexit_sleep_ms=0 $(CHOKEPOINT_TOOLS)/bin/gotestsum --format-hide-empty-pkg -- -count=1 -race -vet=off -p $(AT_ONCE) -timeout 15m $(PACKAGES)

# What depends on the server's version, on each of conda-forge's builds.
test-versions:
	PG_VERSIONS='$(PG_VERSIONS)' scripts/install-test-tools base versions
	@for version in $(PG_VERSIONS); do \
		echo "PostgreSQL $$version"; \
		CHOKEPOINT_PG_BIN=$(CHOKEPOINT_TOOLS)/pg$$version/bin \
			go test -count=1 ./internal/collect/pgstat ./internal/collect/tap ./internal/collect/plan ./internal/diagnose/cause ./internal/waits \
				./internal/experiment ./internal/investigate || exit 1; \
	done

lint:
	scripts/install-test-tools lint
	$(CHOKEPOINT_TOOLS)/bin/golangci-lint run --allow-serial-runners $(PACKAGES)
	go vet $(PACKAGES)
	@if npm ls >/dev/null 2>&1; then npm run --silent lint; else \
		echo '*** SKIPPED: ESLint and TypeScript did NOT check the JavaScript: npm or its registry is out of reach.' >&2; fi

# score and bench measure: run them on a machine that does nothing else.
score:
	scripts/install-test-tools base
	scripts/install-score-apps
	go run ./tools/score -seeds $(SEEDS) $(SCORE_FLAGS)

# Needs root, for namespaces. SCORE_FLAGS=-cpu=false leaves out --cpu.
score-apart:
	scripts/install-test-tools base
	go run ./tools/score -seeds $(SEEDS) -apart $(SCORE_FLAGS)

score-proofs:
	go run ./tools/score -seeds $(SEEDS) -set catalogue -prove $(SCORE_FLAGS)

score-capacity:
	scripts/install-test-tools base
	go run ./tools/score -seeds $(SEEDS) -set queues,plans $(SCORE_FLAGS)

score-specs: build
	scripts/install-test-tools base
	scripts/install-score-apps gitea prefect nginx
	go run ./tools/score/specs

bench:
	scripts/install-test-tools base bench
	go run ./tools/bench
	go test -run '^$$' -bench BesidePgBouncer -benchtime 9x ./internal/collect/tap
	go test -run '^$$' -bench SamplerCost -benchtime 7x ./internal/collect/pgstat
	go test -run '^$$' -bench LoneRequest -benchtime 9x ./internal/run
	go test -run '^$$' -bench . ./gate
	go test -run '^$$' -bench . -benchtime 1x ./internal/investigate ./internal/capture

dist:
	scripts/dist

# The lab page's recorded runs, and the README's screenshot.
remake:
	go run ./tools/remake
