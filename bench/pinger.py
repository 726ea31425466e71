"""Pings every minion once a second, through restarts of the master that it runs on.

Each ping is a process on the minion, so more of them would slow down what is measured.
"""

import sys
import time

import salt.client
import salt.config

opts = salt.config.client_config("/etc/salt/master")
while True:
    try:
        with salt.client.LocalClient(mopts=opts) as client:
            while True:
                client.pub("*", "test.ping", timeout=1)
                time.sleep(1)
    except Exception as error:  # The master is down, or has a new root key.
        print(error, file=sys.stderr)
        time.sleep(0.2)
