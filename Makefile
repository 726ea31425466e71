VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PKGS ?= ./...
TESTFLAGS ?=

# Programs that Debian lacks are installed here, by scripts/setup.sh.
TOOLS ?= /var/cache/saltstrap-test/tools
export TOOLS
export PATH := $(PATH):$(TOOLS)/bin:/usr/sbin:/sbin

# The same settings for every build, so that they all share Go's build cache.
export CGO_ENABLED ?= 0
export GOFLAGS += -trimpath

.PHONY: build setup test test-race lint vuln demo clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o bin/saltstrap ./cmd/saltstrap

setup:
	@scripts/setup.sh scripts/deps/*

# Go's test cache cannot see the programs that tests build and run, hence -count.
# The timeout includes the wait for a turn at real Salt. One package more than there
# are cores fills the time in which a package's last test only waits.
test: setup
	@scripts/test-scope.sh
	go test -count=1 -timeout=$(if $(SALT),4h,1h) -p=$$(($$(nproc) + 1)) -parallel=4 $(if $(SALT),-tags=long) $(TESTFLAGS) $(PKGS)

# The race detector needs cgo, and so a C compiler.
test-race: setup
	CGO_ENABLED=1 go test -short -race $(TESTFLAGS) $(PKGS)

# It needs the network, for Go's database of vulnerabilities.
vuln:
	go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 $(PKGS)

# golangci-lint caches findings by content but with their paths. With a cache that two
# checkouts share, it looks for //nolint comments in the other one, which may be gone.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint
lint:
	@scripts/setup.sh scripts/lint.apt scripts/lint.conda
	go mod tidy -diff
	golangci-lint run $(PKGS)
	find $(patsubst %/...,%,$(PKGS)) -name .git -prune -o -type f \( -name '*.sh' -o -path '*/.ci/run' \) \
		-exec shellcheck {} +
	scripts/lint-python.sh

demo:
	@scripts/setup.sh scripts/deps/testbed.apt
	@go run ./internal/testbed/demo

clean:
	rm -rf bin dist .cache

-include mk/*.mk
