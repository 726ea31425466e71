"""A Salt engine that logs the master's events, as the stand-in master does."""

import json

import salt.utils.event


def start():
    bus = salt.utils.event.get_master_event(__opts__, __opts__["sock_dir"], listen=True)
    with open("/var/log/salt/events.jsonl", "a", buffering=1) as log:
        open("/run/salt/master/recording", "w").close()
        for event in bus.iter_events(full=True):
            log.write(json.dumps(event, default=str) + "\n")
