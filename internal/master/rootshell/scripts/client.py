# Loads Salt once, says "ready", and serves the requests on stdin, one a line:
#   NUMBER fire EVENTS     a JSON list; answers "fired" for each
#   NUMBER ping ID,ID...   answers "unmatched", or "published" and an "answered ID" for each
#   NUMBER read FILE ID,ID...   the same, but an "answered ID JSON" for every machine that answers
#   NUMBER version ID,ID...     the same, where JSON is the version that the minion runs
#   NUMBER alive -         answers "alive"
# An answer begins with its request's number. Any error ends the process.
import gc
import json
import multiprocessing
import os
import signal
import sys
import threading

gc.disable()  # It would take a quarter of the time that loading Salt does.
sys.modules["pkg_resources"] = None  # As the salt command does: it is slow to load.
multiprocessing.set_start_method("fork")  # Likewise: with any other, a second Python is started.

import salt.client
import salt.config
import salt.utils.event
import salt.utils.jid

# It outlasts the longest wait for an answer, and ends a process whose run was killed. See also clientIdle in client.go.
IDLE_SECONDS = 90
PUBLISH_SECONDS = 60
BUS_SECONDS = 10

signal.alarm(IDLE_SECONDS)
opts = salt.config.client_config(sys.argv[1])
client = salt.client.LocalClient(mopts=opts)
subscribed = threading.Event()
# For each of our job ids: the request's number, whether the bus has shown the job, and its function.
jobs = {}


def say(*words):
    os.write(1, (" ".join(words) + "\n").encode())


def listen():
    bus = salt.utils.event.get_master_event(opts, opts["sock_dir"])
    subscribed.set()
    while True:
        # This blocks. The salt command polls, and in 3007 overlooks an answer that came with another.
        event = bus.get_event(wait=0, tag="salt/job/", full=True)
        if event is None:
            sys.exit("the event bus has closed")
        jid, _, kind = event["tag"][len("salt/job/") :].partition("/")
        if jid not in jobs:
            continue
        signal.alarm(IDLE_SECONDS)
        number, shown, function = jobs[jid]
        if kind == "new":
            shown.set()
        elif kind.startswith("ret/") and function != "test.ping":
            value = json.dumps(str(event["data"].get("return"))[:100])
            say(number, "answered", kind[len("ret/") :], value)
        elif kind.startswith("ret/") and event["data"].get("return") is True:
            say(number, "answered", kind[len("ret/") :])


def ping(number, ids):
    publish(number, ids, "test.ping")


def version(number: str, ids: str) -> None:
    publish(number, ids, "test.version")


def read(number: str, text: str) -> None:
    file, ids = text.split(" ", 1)
    publish(number, ids, "file.read", arg=[file])


def publish(number: str, ids: str, function: str, **arguments: object) -> None:
    jid, shown = salt.utils.jid.gen_jid(opts), threading.Event()
    jobs[jid] = number, shown, function
    job = client.pub(ids.split(","), function, tgt_type="list", jid=jid, timeout=PUBLISH_SECONDS, **arguments)
    signal.alarm(IDLE_SECONDS)
    # A master of masters publishes even to ids that it does not know.
    if not job["minions"] and not opts.get("order_masters"):
        say(number, "unmatched")
    # The bus shows a job before it is sent, and pub returns after. A listener that
    # has not seen it is deaf, which must not pass for a silent minion.
    elif shown.wait(BUS_SECONDS):
        say(number, "published")
    else:
        sys.exit("the event bus does not show the job")


def alive(number: str, _: str) -> None:
    say(number, "alive")


def fire(number, events):
    for event in json.loads(events):
        if not client.event.fire_event(event["data"], event["tag"], timeout=BUS_SECONDS * 1000):
            sys.exit("the event bus does not answer")
        say(number, "fired")


def or_exit(work):
    try:
        work()
    except BaseException as error:
        print(str(error) or repr(error), file=sys.stderr, flush=True)
    os._exit(1)  # Salt's sockets and the other thread could hold up a plain exit.


def serve():
    subscribed.wait()
    gc.freeze()
    gc.enable()
    verbs = {"alive": alive, "fire": fire, "ping": ping, "read": read, "version": version}
    say("ready")
    for line in sys.stdin.buffer:
        signal.alarm(IDLE_SECONDS)
        number, verb, text = line.decode().rstrip("\n").split(" ", 2)
        verbs[verb](number, text)


threading.Thread(target=or_exit, args=(listen,)).start()
or_exit(serve)
