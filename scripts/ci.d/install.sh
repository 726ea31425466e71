#!/bin/sh
# Installs saltstrap as a user would, from the deb and from a fresh clone, and
# enrols a test host with each.
set -eu
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

make dist PLATFORMS="linux/$(go env GOARCH)" FORMATS=deb
(cd dist && sha256sum --check SHA256SUMS)

git clone --quiet "file://$PWD" "$work/clone"
make -C "$work/clone" install PREFIX="$work/prefix"
rm -rf "$work/clone"

SALTSTRAP_DEB=$(echo "$PWD"/dist/*.deb) SALTSTRAP_PREFIX=$work/prefix \
	CGO_ENABLED=0 go test -count=1 -v -tags=installed -run=TestInstalled ./e2e/cli
