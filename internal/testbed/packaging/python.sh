#!/bin/sh
# The host's Python, with the stand-in's salt modules.
PYTHONPATH=/opt/saltstack/salt/lib exec /usr/bin/python3 -BS "$@"
