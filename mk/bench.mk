BENCHFLAGS ?=

.PHONY: bench

bench:
	@scripts/setup.sh scripts/deps/testbed.apt bench/deps.apt
	@go run ./bench $(BENCHFLAGS)
