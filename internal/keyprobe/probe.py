"""Prints which key of a rotation the masters serve: new, former, other, or nothing if none answers.

Usage: probe.py DAEMON DIR UNTIL SECONDS HOST PORT...

DIR holds former.pub and new.pub. It ends when a master serves the new key; with UNTIL "any",
also when one serves the former; after SECONDS; and when new.pub is removed or replaced.

A master refuses a sign-in under an invalid id before it looks at any key file, fires no event
for it, and signs the refusal together with our nonce. So only the holder of a private key
can give the answer for that key, and asking changes nothing.
"""

# A distribution's Salt may run on a Python older than 3.9.
# ruff: noqa: UP006, UP035, UP041, B905

import ipaddress
import os
import socket
import sys
import threading
import time
import uuid
from typing import Any, Dict

import salt.channel.client
import salt.config
import salt.crypt
import salt.payload

INVALID_ID = "saltstrap/which-key"
ANSWER_SECONDS = 10
# A master that stops closes our idle connection. This is for one that vanishes, or is behind a proxy.
ASK_AGAIN_SECONDS = 30

daemon, directory, until, seconds = sys.argv[1:5]
# For each master that answers at present, the key that it serves.
served: Dict[str, str] = {}


def client_settings() -> Dict[str, Any]:
    if daemon == "salt-minion":
        return dict(salt.config.minion_config("/etc/salt/minion", minion_id=INVALID_ID))
    master = salt.config.master_config("/etc/salt/master")
    opts = dict(salt.config.DEFAULT_MINION_OPTS, id=INVALID_ID, transport=master["transport"], ipv6=master["ipv6"])
    if "publish_signing_algorithm" in master:
        opts["signing_algorithm"] = master["publish_signing_algorithm"]
    return opts


def ask(opts: Dict[str, Any], address: str, port: int) -> str:
    request = {"cmd": "_auth", "id": INVALID_ID, "nonce": uuid.uuid4().hex}
    # Salt has had a choice of algorithms since 3006.9.
    algorithm = [opts["signing_algorithm"]] if "signing_algorithm" in opts else []
    if algorithm:
        request["sig_algo"] = algorithm[0]
    ipv6 = ":" in address
    host = f"[{address}]" if ipv6 else address
    opts = dict(opts, master_ip=host, master_port=port, master_uri=f"tcp://{host}:{port}", ipv6=ipv6)
    with salt.channel.client.ReqChannel.factory(opts, crypt="clear") as channel:
        reply = channel.send(dict(request), tries=1, timeout=ANSWER_SECONDS)
    if not isinstance(reply, dict) or "sig" not in reply:
        raise ValueError(f"it answers {reply!r:.100}")
    for key in "new", "former":
        if salt.crypt.verify_signature(os.path.join(directory, key + ".pub"), reply["load"], reply["sig"], *algorithm):
            if salt.payload.loads(reply["load"])["nonce"] == request["nonce"]:
                return key
    return "other"


def watch(opts: Dict[str, Any], host: str, port: int) -> None:
    name, reported = f"{host} port {port}", False
    while served.get(name) != "new":
        try:
            with socket.create_connection((host, port), ANSWER_SECONDS) as idle:
                address = idle.getpeername()[0]
                is_local = address == idle.getsockname()[0] or ipaddress.ip_address(address).is_loopback
                if is_local and daemon == "salt-master":
                    raise ValueError("that address leads to this master itself")
                served[name] = ask(opts, address, port)
                idle.settimeout(ASK_AGAIN_SECONDS)
                try:
                    while idle.recv(4096):
                        pass
                except socket.timeout:
                    pass
        except Exception as error:  # Each of Salt's transports has errors of its own.
            served.pop(name, None)
            if not reported:
                reported = True
                print(f"master {name}: {str(error) or type(error).__name__}", file=sys.stderr, flush=True)
        time.sleep(0.5)


def main() -> None:
    opts, masters = client_settings(), sys.argv[5:]
    for host, port in zip(masters[::2], masters[1::2]):
        threading.Thread(target=watch, args=(opts, host, int(port)), daemon=True).start()
    deadline = time.monotonic() + int(seconds)
    enough = {"new", "former"} if until == "any" else {"new"}
    with open(os.path.join(directory, "new.pub"), "rb") as new_key:
        while time.monotonic() < deadline and not enough & set(served.copy().values()):
            if os.fstat(new_key.fileno()).st_nlink == 0:
                return
            time.sleep(0.2)
    keys = set(served.copy().values())
    print(next((key for key in ("new", "former", "other") if key in keys), ""), flush=True)


main()
os._exit(0)  # Salt's sockets could hold up a plain exit.
