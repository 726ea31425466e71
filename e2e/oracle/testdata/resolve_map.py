"""Prints, as JSON, the hosts that salt-cloud would deploy from a configuration directory with a file named map."""

import json
import sys
from typing import Any

import salt.cloud
import salt.config
import salt.utils.cloud


class OfflineMap(salt.cloud.Map):
    def map_providers_parallel(self, query: str = "list_nodes", cached: bool = False) -> dict[str, Any]:
        """No host exists yet, so no master needs to be asked."""
        return {}


def describe(vm: dict[str, Any], opts: dict[str, Any]) -> dict[str, Any]:
    """Picks the values that saltify's create and cloud.bootstrap use."""
    minion = salt.utils.cloud.minion_config(opts, vm)
    masters = minion["master"]
    return {
        "id": minion["id"],
        "host": salt.config.get_cloud_config_value("ssh_host", vm, opts) or vm["name"],
        "port": int(salt.config.get_cloud_config_value("ssh_port", vm, opts, default=22)),
        "user": salt.config.get_cloud_config_value("ssh_username", vm, opts, default="root"),
        "masters": masters if isinstance(masters, list) else [masters],
    }


def main(directory: str) -> None:
    opts = salt.config.cloud_config(directory + "/cloud")
    opts["map"] = directory + "/map"
    hosts = [describe(vm, opts) for vm in OfflineMap(opts).map_data()["create"].values()]
    json.dump(sorted(hosts, key=lambda host: host["id"]), sys.stdout)


main(sys.argv[1])
