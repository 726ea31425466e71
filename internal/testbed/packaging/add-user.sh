#!/bin/sh
id salt >/dev/null 2>&1 || useradd --system --user-group --home-dir /opt/saltstack/salt --shell /usr/sbin/nologin salt
