import json
import socket


def ask(opts, request):
    """Sends a localRequest to the stand-in's daemon. Returns its reply, and the stream of any more."""
    with socket.socket(socket.AF_UNIX) as conn:
        conn.connect(opts["sock_dir"] + "/standin.ipc")
        conn.sendall(json.dumps(dict(request, Acknowledge=True)).encode())
        replies = conn.makefile("rb")
    return json.loads(replies.readline()), replies


class Bus:
    def __init__(self, opts, listen):
        self.opts = opts
        self.events = ask(opts, {"Listen": True})[1] if listen else ()

    def get_event(self, wait, tag, full):
        assert wait == 0 and full, "the stand-in only waits for ever, for whole events"
        return next((event for event in map(json.loads, self.events) if event["tag"].startswith(tag)), None)

    def fire_event(self, data, tag, timeout):
        ask(self.opts, {"Event": {"tag": tag, "data": data}})
        return True


def get_master_event(opts, sock_dir, listen=True):
    return Bus(opts, listen)
