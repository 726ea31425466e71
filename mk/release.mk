PREFIX ?= /usr/local
DESTDIR ?=
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
FORMATS ?= tar deb rpm

.PHONY: install uninstall dist

# A file target, so that after "make build", "sudo make install" needs no Go in root's PATH.
bin/saltstrap: go.mod $(shell find cmd provision bootstrap mapfile internal -type f)
	$(MAKE) build

install: bin/saltstrap
	packaging/install.sh bin/saltstrap '$(DESTDIR)' '$(PREFIX)'

uninstall:
	cd '$(DESTDIR)$(PREFIX)' && rm -f bin/saltstrap share/man/man1/saltstrap.1 \
		share/bash-completion/completions/saltstrap share/zsh/site-functions/_saltstrap \
		share/fish/vendor_completions.d/saltstrap.fish lib/systemd/system/saltstrap-*.service

dist: build
	packaging/dist.sh '$(VERSION)' '$(PLATFORMS)' '$(FORMATS)'
