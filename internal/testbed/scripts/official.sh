#!/bin/sh
# Downloads one version of Salt's own debs into $1. apt checks the repository's signature.
set -eu
dir=$1 version=$2
base=https://packages.broadcom.com/artifactory

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/empty"
/usr/lib/apt/apt-helper -o APT::Sandbox::User=root download-file "$base/api/security/keypair/SaltProjectKey/public" "$state/key.asc"
echo "deb [signed-by=$state/key.asc] $base/saltproject-deb stable main" >"$state/sources.list"
apt() {
	apt-get -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/empty" \
		-o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" -o APT::Sandbox::User=root "$@"
}

cd "$dir"
apt update --error-on=any
apt download "salt-common=$version" "salt-minion=$version" "salt-master=$version" \
	"salt-api=$version" "salt-syndic=$version" "salt-cloud=$version"
