#!/bin/sh
# Runs ruff on the Python that ruff.toml does not exclude, and mypy on what of that is not for tests.
set -eu
ruff check --no-cache .
# One at a time, since the files are separate programs whose names may be alike.
ruff check --no-cache --show-files . | sed "s|^$PWD/||" | grep '\.py$' | grep -vE '(^|/)(e2e/|fixtures/|testbed/|testdata/|test_)' |
	xargs -r -n1 mypy --strict --ignore-missing-imports --cache-dir="${TMPDIR:-/tmp}/saltstrap-mypy"
