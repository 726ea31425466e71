# Fires the events on stdin, one JSON object a line, on the master's bus.
import gc
import json
import sys

gc.disable()  # It would take a quarter of the time that loading Salt does.

import salt.config
import salt.utils.event

opts = salt.config.master_config(sys.argv[1])
with salt.utils.event.get_master_event(opts, opts["sock_dir"], listen=False) as bus:
    for line in sys.stdin:
        event = json.loads(line)
        if not bus.fire_event(event["data"], event["tag"], timeout=5000):
            sys.exit("the event bus does not answer")
        print("fired", flush=True)
