#!/bin/sh
# Makes a signing key in the current directory.
set -eu
gpg --batch --quiet --passphrase '' --quick-generate-key 'Test packages <packages@example.com>' rsa2048 sign never
gpg --armor --export >public
gpg --batch --export-secret-keys >secret
