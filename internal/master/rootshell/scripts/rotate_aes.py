"""Does what salt-key does once it has deleted keys, without listing every other key.

It drops what the master has cached of the ids on stdin, and asks for an AES rotation.
"""

import inspect
import sys

import salt.cache
import salt.config
import salt.crypt

opts = salt.config.master_config(sys.argv[1])
gone: set[str] = set(sys.stdin.read().split())

# From 3007, a request that does not name the master is never carried out and blocks later ones.
named = "master_id" in inspect.signature(salt.crypt.dropfile).parameters
salt.crypt.dropfile(opts["cachedir"], opts["user"], *([opts["id"]] if named else []))

if gone and not opts["preserve_minion_cache"]:
    cache = salt.cache.factory(opts)
    for minion in gone:
        cache.flush("minions/" + minion)
        # 3008 has a bank for each kind of data.
        for bank in ("grains", "pillar", "mine"):
            cache.flush(bank, minion)
    # It also keeps pillar under ID:PILLARENV, which only a listing shows.
    for key in cache.list("pillar"):
        if key.rpartition(":")[0] in gone:
            cache.flush("pillar", key)
