#!/bin/sh
# Says what this run of the tests covers, since go test hides skipped tests.
if [ "$(id -u)" != 0 ]; then
	echo "Not root: leaving out every test that needs test hosts (SSH, sudo, packages, Salt)."
elif [ -n "${SALT:-}" ]; then
	echo "Salt: $SALT, except where a test names a version."
else
	echo "Salt: 3008 and 3006 for the main scenarios, the stand-in for the rest. SALT=3008 runs those on 3008 too, and adds the long tests."
fi
