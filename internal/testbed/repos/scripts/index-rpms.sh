#!/bin/sh
# Signs and indexes the rpms in the current directory.
set -eu
rpmsign --addsign --define '_gpg_name packages@example.com' --define "__gpg $(command -v gpg)" ./*.rpm
createrepo_c --quiet --no-database .
