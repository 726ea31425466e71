"""Prints the name of the key pair that the master serves, as MasterKeys chooses it."""

import os
import sys

import salt.config

opts = salt.config.master_config(sys.argv[1])
name: str = "master"
if "keys.cache_driver" in opts:
    own = opts["id"].removesuffix("_master")
    if os.path.isfile(os.path.join(opts["pki_dir"], own + ".pem")):
        name = own
print("pair=" + name)
