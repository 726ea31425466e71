# Reads a request from stdin, and prints as JSON what the master has recorded of those minions:
#   heard ID,ID...      the time of each one's last request for its pillar, or last return of a job
#   versions ID,ID...   the version in each one's cached grains
from __future__ import annotations

import glob
import json
import os
import sys

import salt.cache
import salt.config
import salt.payload
import salt.version

# For up to this many minions, a look at each costs less than listing a big job's returns.
FEW = 50
# A job that a master publishes, or that a minion reports, is stored with more than these.
SSH_JOB_FIELDS = {"jid", "tgt_type", "tgt", "user", "fun", "arg"}

opts = salt.config.client_config(sys.argv[1])
cache = salt.cache.factory(opts)
grains_have_own_bank = salt.version.__saltstack_version__.major >= 3008


def place(minion: str) -> tuple[str, str]:
    return ("grains", minion) if grains_have_own_bank else ("minions/" + minion, "data")


def modified(path: str) -> float:
    try:
        return os.path.getmtime(path)
    except OSError:
        return 0


def returned_to(job: str, minions: list[str]) -> list[str]:
    if len(minions) <= FEW:
        return minions
    try:
        return list(set(os.listdir(job)).intersection(minions))
    except OSError:  # The job has just expired.
        return []


def went_by_ssh(job: str) -> bool:
    """salt-ssh stores returns under the same ids, even of failed logins, and no minion takes part."""
    try:
        with open(os.path.join(job, ".load.p"), "rb") as file:
            return set(salt.payload.loads(file.read())) == SSH_JOB_FIELDS
    except Exception:  # The job has just expired, or is still being written.
        return False


def asked_for_pillar(minion: str) -> bool:
    if grains_have_own_bank:
        return True
    # salt-run cache.clear_pillar and cache.clear_grains write the file anew, with the other half alone.
    data = cache.fetch(*place(minion)) or {}
    return "grains" in data and "pillar" in data


def heard(minions: list[str]) -> dict[str, float]:
    last = dict.fromkeys(minions, 0.0)
    # Each return adds a directory to its job's, so the job's date is that of its latest return.
    jobs = glob.glob(os.path.join(glob.escape(opts["cachedir"]), "jobs", "*", "*"))
    for date, job in sorted(((modified(job), job) for job in jobs), reverse=True):
        minions = [minion for minion in minions if last[minion] < date]
        if not minions:
            break
        returns = {minion: modified(os.path.join(job, minion, "return.p")) for minion in returned_to(job, minions)}
        if any(returns.values()) and not went_by_ssh(job):
            last.update((minion, time) for minion, time in returns.items() if time > last[minion])
    for minion, returned in last.items():
        cached = cache.contains(*place(minion)) and cache.updated(*place(minion)) or 0
        if cached > returned and asked_for_pillar(minion):
            last[minion] = cached
    return {minion: time for minion, time in last.items() if time}


def versions(minions: list[str]) -> dict[str, str]:
    found = {}
    for minion in minions:
        data = cache.fetch(*place(minion)) or {}
        grains = data if grains_have_own_bank else data.get("grains")
        if isinstance(grains, dict):
            found[minion] = str(grains.get("saltversion"))[:100]
    return found


verb, ids = sys.stdin.read().split(" ", 1)
print(json.dumps(heard(ids.split(",")) if verb == "heard" else versions(ids.split(","))))
