GOLANGCI_LINT ?= golangci-lint
FUZZTIME ?= 10s

# Each Go module of the checkout. A nested one keeps heavy test clients out of the main one.
MODULES := $(patsubst %/go.mod,%,$(shell find . -name go.mod -not -path '*/node_modules/*' -not -path '*/testdata/*' | sort))

# test-all runs these. A suite in another language is one more target here.
SUITES := test-race test-space

.PHONY: build test test-all $(SUITES) lint cross fuzz bench

# The static binary, as ./retake.
build:
	CGO_ENABLED=0 go build -trimpath -o retake ./cmd/retake

# The main module's tests.
test:
	go test ./...

test-all: $(SUITES)

# Every module's tests, under the race detector.
test-race:
	set -e; for module in $(MODULES); do go -C $$module test -race -timeout 20m ./...; done

# The targets for disk space, which hold on any machine.
test-space:
	go test ./bench -run '^$$' -bench Space -benchtime 1x

lint:
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt -w on:" $$unformatted; exit 1; }
	set -e; for module in $(MODULES); do (cd $$module && $(GOLANGCI_LINT) run --config "$(CURDIR)/.golangci.yml" ./...); done

# Checks that the other systems compile.
cross:
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build ./...

# Each fuzz test in turn, for FUZZTIME, as go test takes only one at a time.
fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' . | while IFS=': ' read -r file _ name; do \
		echo "$$name in $${file%/*}"; \
		go -C "$${file%/*}" test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) || exit 1; \
	done

bench:
	go test ./bench -run '^$$' -bench .
