#!/bin/sh
# Says what this run of the tests covers, since go test hides skipped tests.
if [ "$(id -u)" != 0 ]; then
	echo "Not root: leaving out every test that needs test hosts (SSH, sudo, packages, Salt)."
elif [ -n "${SALT:-}" ]; then
	echo "Salt: real packages (SALT=$SALT)."
else
	echo "Salt: the stand-in. SALT=DIR or SALT=official runs the same tests on real Salt."
fi
