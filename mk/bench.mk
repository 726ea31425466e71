BENCHFLAGS ?=

.PHONY: bench

bench:
	@scripts/setup.sh scripts/deps/testbed.apt bench/deps.apt bench/deps.conda
	@go run ./bench -ansible $(TOOLS)/bin/ansible-playbook $(BENCHFLAGS)
