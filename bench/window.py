"""Prints for how many seconds a key file is missing, the next time that it is."""

import os
import sys
import time


def wait_until(exists: bool) -> float:
    while os.path.exists(sys.argv[1]) != exists:
        time.sleep(0.005)
    return time.monotonic()


gone = wait_until(False)
print(wait_until(True) - gone)
