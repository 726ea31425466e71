"""A Salt engine that logs the master's events, as the stand-in master does."""

import json

import salt.channel.client
import salt.utils.event


def start():
    bus = salt.utils.event.get_master_event(__opts__, __opts__["sock_dir"], listen=True)
    # The ports open seconds before a worker serves them.
    address = __opts__["interface"] if __opts__.get("cluster_peers") else "127.0.0.1"
    uri = f"tcp://{address}:{__opts__['ret_port']}"
    with salt.channel.client.ReqChannel.factory(__opts__, crypt="clear", master_uri=uri) as workers:
        workers.send({"cmd": "ping"}, timeout=120)
    with open("/var/log/salt/events.jsonl", "a", buffering=1) as log:
        open("/run/salt/master/ready", "w").close()
        for event in bus.iter_events(full=True):
            log.write(json.dumps(event, default=str) + "\n")
