# run, test and bench install what they need, and need root: they use sudo when they are not root.

export PATH := $(CURDIR)/.tools/go/bin:$(PATH):/usr/local/go/bin:/usr/sbin:/sbin
export CGO_ENABLED := 0

VERSION := $(shell git describe --always --dirty 2>/dev/null || echo unknown)
LDFLAGS := -s -w -X main.version=$(VERSION)
PREFIX ?= /usr/local
GOLANGCI_LINT := v2.15.0

.PHONY: build run test bench lint docs install clean go

build: go
	go build -trimpath -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

go:
	@command -v go >/dev/null || scripts/install-go

run:
	@scripts/as-root scripts/install-packages serve
	@$(MAKE) --no-print-directory build
	@scripts/run $(FLAGS)

test:
	@scripts/as-root scripts/test $(FLAGS)

bench:
	@scripts/as-root scripts/bench $(FLAGS)

lint: go
	@GOLANGCI_LINT=$(GOLANGCI_LINT) scripts/lint

docs: go
	go test ./internal/control/catalog -run TestTheReference -update

install: build
	scripts/as-root scripts/install-packages serve
	scripts/as-root install -D -t $(DESTDIR)$(PREFIX)/bin bin/sandlot bin/sandlot-guest

clean:
	rm -rf bin .tools
