"""Asks Ansible how it would log in to each host of an inventory. It connects to none of them.

Arguments: the inventory, and "lenient" if the vault's password may be missing.

It writes Ansible's own messages, and then one answer with the groups and hosts. After that it reads the
number of a secret from each line of its input, and answers with that secret. An answer is a line of JSON
after MARK. No answer repeats a template or a message about one, since either could hold a password.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from ansible import constants as C
from ansible import context
from ansible.cli import CLI
from ansible.cli.adhoc import AdHocCLI
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import become_loader, connection_loader
from ansible.template import Templar
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager

MARK = "\x1e"
MAX_DEPTH = 100

# The options that are asked of each plugin. Those that a release of Ansible lacks are left out.
PLUGIN_OPTIONS = {
    ("connection", "ssh"): "host port remote_user password private_key_file private_key pkcs11_provider timeout "
    "ssh_executable ssh_args ssh_common_args ssh_extra_args",
    ("become", "sudo"): "become_user become_exe become_flags become_pass",
}
# Variables that Ansible reads outside those plugins, and ours. The plugins' own variables beat them.
OTHER_VARIABLES = {
    "connection": "ansible_connection",
    "shell_type": "ansible_shell_type",
    "become": "ansible_become",
    "become_method": "ansible_become_method",
    "become_pass": "ansible_doas_pass",
    "timeout": "ansible_timeout",
    "saltstrap": "saltstrap",
}
# Settings that reach a task as the defaults of the ansible command's flags.
FLAG_DEFAULTS = {
    "connection": "DEFAULT_TRANSPORT",
    "become_method": "DEFAULT_BECOME_METHOD",
    "remote_user": "DEFAULT_REMOTE_USER",
    "private_key_file": "DEFAULT_PRIVATE_KEY_FILE",
    "timeout": "DEFAULT_TIMEOUT",
}
PASSWORD_FILES = {"password": "CONNECTION_PASSWORD_FILE", "become_pass": "BECOME_PASSWORD_FILE"}

SECRET_NAME = re.compile("pass|secret|token", re.IGNORECASE)
UNKNOWN_PLUGIN = r"""(?:No filter named|Could not load) ['"]([\w.]+)|lookup plugin \W*([\w.]+)\W* (?:was )?not found"""
# With these words a template can reach what lies outside the host's own variables.
LOOKUP_WORDS = {"lookup", "query", "q", "hostvars", "vars"}


def is_encrypted(value: Any) -> bool:
    return type(value).__name__ in ("AnsibleVaultEncryptedUnicode", "EncryptedString")


def is_template(value: Any) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value or "{#" in value)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (Mapping, list, tuple)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    else:
        yield value


def needs(value: Any, variables: Mapping[str, Any]) -> set[str]:
    """Says whether rendering value may need the "vault" or a "lookup", without rendering it."""
    found: set[str] = set()
    seen: set[str] = set()
    queue = [value]
    while queue:
        for leaf in leaves(queue.pop()):
            if is_encrypted(leaf):
                found.add("vault")
            elif is_template(leaf):
                code = " ".join(re.findall(r"\{[{%].*?[%}]\}", leaf, re.DOTALL))
                for word in set(re.findall(r"\w+", code)) - seen:
                    seen.add(word)
                    if word in LOOKUP_WORDS:
                        found.add("lookup")
                    elif word in variables and word != "groups":
                        queue.append(variables[word])
    return found


def plain(value: Any) -> Any:
    """Gives what JSON can hold. Turning an encrypted value into text decrypts it."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if value is None or isinstance(value, (bool, int)) or isinstance(value, float) and value - value == 0:
        return value
    text = value.decode() if isinstance(value, bytes) else str(value)
    return None if text.startswith("__omit_place_holder__") else text


def cause(error: Exception) -> str:
    """Describes a failure in words of our own."""
    text = str(error)
    if undefined := re.search(r"'(\w+)' is undefined", text):
        return f'it needs "{undefined[1]}", which the inventory does not set'
    if plugin := re.search(UNKNOWN_PLUGIN, text):
        return f'Ansible has no filter or lookup "{plugin[1] or plugin[2]}"'
    for pattern, words in (
        ("decrypt|vault secrets", "it cannot be decrypted without the right vault password"),
        ("password (file|script)|Empty password", "its password file cannot be read, or is empty"),
        ("recursive loop", "it refers to itself"),
        ("lookup plugin|in lookup", "a lookup failed"),
    ):
        if re.search(pattern, text, re.IGNORECASE):
            return words
    return f"its template fails with {type(error).__name__}"


class Loader(DataLoader):  # type: ignore[misc]
    """If lenient, takes a file of variables that cannot be decrypted as empty."""

    def __init__(self, lenient: bool) -> None:
        super().__init__()
        self.lenient = lenient
        self.unread: set[str] = set()
        self.broken = ""

    def load_from_file(self, file_name: str, *args: Any, **kwargs: Any) -> Any:
        file_name = os.fsdecode(file_name)
        if file_name in self.unread:
            return {}
        try:
            return super().load_from_file(file_name, *args, **kwargs)
        except AnsibleError as error:
            if not self.lenient or not re.search("decrypt", str(error), re.IGNORECASE):
                self.broken = file_name
                raise
            self.unread.add(file_name)
            return {}


class Option:
    """One option of a plugin or a task, and the places where Ansible looks for it."""

    def __init__(self, name: str, plugin: tuple[str, str] | None = None) -> None:
        self.name = name
        self.plugin = plugin
        definition = C.config.get_configuration_definitions(*plugin)[name] if plugin else {}
        self.variables = [entry["name"] for entry in definition.get("vars", [])]
        self.winner = cache(self._winner)

    def ask(self, variables: dict[str, str] | None = None) -> tuple[Any, str]:
        kind, name = self.plugin or ("", "")
        value, origin = C.config.get_config_value_and_origin(
            self.name, plugin_type=kind, plugin_name=name, variables=variables
        )
        return value, origin

    def _winner(self, present: tuple[str, ...]) -> str:
        return self.ask(dict.fromkeys(present, "1"))[1].removeprefix("var: ")

    def variable(self, variables: Mapping[str, Any]) -> str | None:
        """Names the variable that decides, if any does."""
        if present := tuple(name for name in self.variables if variables.get(name) is not None):
            return self.winner(present)
        other = OTHER_VARIABLES.get(self.name)
        return other if other and variables.get(other) is not None else None

    def configured(self) -> tuple[Any, str]:
        """Gives the value for a host without such a variable, and its origin."""
        value, origin = self.ask() if self.plugin else (None, "default")
        if self.name in FLAG_DEFAULTS and (origin == "default" or origin.startswith("cli:")):
            value, origin = C.config.get_config_value_and_origin(FLAG_DEFAULTS[self.name])
        return value, origin


def all_options() -> list[Option]:
    # Loading a plugin makes its options known.
    connection_loader.get("ssh", class_only=True)
    become_loader.get("sudo", class_only=True)
    options = {name: Option(name) for name in OTHER_VARIABLES}
    for plugin, names in PLUGIN_OPTIONS.items():
        known = C.config.get_configuration_definitions(*plugin)
        options.update({name: Option(name, plugin) for name in names.split() if name in known})
    return list(options.values())


class Logins:
    def __init__(self, lenient: bool) -> None:
        self.loader = Loader(lenient)
        try:
            passwords = CLI.setup_vault_secrets(
                self.loader,
                vault_ids=list(C.DEFAULT_VAULT_IDENTITY_LIST),
                ask_vault_pass=C.DEFAULT_ASK_VAULT_PASS and not lenient,
                auto_prompt=False,
            )
            self.loader.set_vault_secrets(passwords)
        except AnsibleError:
            if not lenient:
                raise
        self.inventory = InventoryManager(loader=self.loader, sources=list(context.CLIARGS["inventory"]))
        self.manager = VariableManager(self.loader, self.inventory, CLI.version_info(gitinfo=False))
        HostVars(self.inventory, self.manager, self.loader)  # Gives templates their hostvars.
        self.secrets: list[Callable[[], Any]] = []
        self.options = all_options()

    def listing(self) -> dict[str, Any]:
        hosts = {host.name: self.host(host) for host in self.inventory.hosts.values()}
        groups = {
            name: {"hosts": [host.name for host in group.hosts], "children": [g.name for g in group.child_groups]}
            for name, group in self.inventory.groups.items()
        }
        return {
            "config_file": C.CONFIG_FILE,
            "configured": self.configured(),
            "hosts": hosts,
            "groups": groups,
            "unread": sorted(self.loader.unread),
        }

    def configured(self) -> dict[str, Any]:
        values = {}
        for option in self.options:
            value, origin = option.configured()
            if option.name in PASSWORD_FILES and (path := getattr(C, PASSWORD_FILES[option.name])):
                read = cache(partial(CLI.get_password_from_file, path))
                values[option.name] = {"origin": path, **self.secret(read)}
            elif value and origin != "default":
                values[option.name] = {"origin": origin.replace("env: ", "$"), "data": plain(value)}
        return values

    def variables(self, host: Any) -> Any:
        return self.manager.get_vars(host=host, stage="all")

    def host(self, host: Any) -> dict[str, Any]:
        variables = self.variables(host)
        values = {}
        for option in self.options:
            name = option.variable(variables)
            if name and name != "inventory_hostname":
                may_wait = option.name in PASSWORD_FILES or option.name == "saltstrap"
                values[option.name] = {"origin": name, **self.value(host, variables, name, variables[name], may_wait)}
        for name in variables:
            if name.startswith("ansible_paramiko_"):
                values["paramiko_option"] = {"origin": name, "data": True}
        return values

    def value(self, host: Any, variables: Any, name: str, raw: Any, may_wait: bool, depth: int = 0) -> dict[str, Any]:
        """Renders raw, which is called name. If it may wait, a secret is left until it is asked for."""
        if depth > MAX_DEPTH:
            return {"error": "it is nested too deeply"}
        inner = partial(self.value, host, variables, may_wait=may_wait, depth=depth + 1)
        if isinstance(raw, Mapping):
            return {"pairs": {str(key): inner(str(key), item) for key, item in raw.items()}}
        if isinstance(raw, (list, tuple)):
            return {"items": [inner(name, item) for item in raw]}
        if not is_encrypted(raw) and not is_template(raw):
            return {"data": plain(raw)}
        needed = needs(raw, variables)
        # An sdb:// address names a secret, and is none itself.
        is_address = is_template(raw) and raw.startswith("sdb://")
        if may_wait and not is_address and ("vault" in needed or needed and SECRET_NAME.search(name)):
            return self.secret(lambda: self.render(raw, self.variables(host)))
        try:
            return {"data": self.render(raw, variables)}
        except Exception as error:  # A filter or a lookup may raise anything.
            return {"error": cause(error), "missing": bool(needed or self.loader.unread)}

    def render(self, raw: Any, variables: Any) -> Any:
        try:
            return plain(Templar(loader=self.loader, variables=variables).template(raw))
        except AnsibleError as error:
            if type(error).__name__ == "AnsibleValueOmittedError":
                return None
            raise

    def secret(self, fetch: Callable[[], Any]) -> dict[str, Any]:
        self.secrets.append(fetch)
        return {"secret": len(self.secrets)}

    def reveal(self, number: int) -> dict[str, Any]:
        try:
            return {"data": plain(self.secrets[number - 1]())}
        except Exception as error:
            return {"error": cause(error)}


class Command(AdHocCLI):  # type: ignore[misc]
    """The ansible command, as far as it goes before it has a task."""

    lenient = False

    def run(self) -> int:
        CLI.run(self)
        # Plugins, scripts and lookups must neither read the requests nor write among the answers.
        requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(2), "w")
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        logins = Logins(self.lenient)
        logins.loader.broken = ""  # Each inventory plugin has tried the source.
        sys.stderr.flush()
        messages = os.dup(2)
        os.dup2(nothing, 2)  # A warning about a template would repeat it.
        try:
            listing = json.dumps(logins.listing())
        except Exception as error:
            os.dup2(messages, 2)
            if logins.loader.broken not in str(error):
                print("[ERROR]: cannot read", logins.loader.broken, file=sys.stderr)
            raise
        print("\n" + MARK + listing, file=answers, flush=True)
        for line in requests:
            print(MARK + json.dumps(logins.reveal(int(line))), file=answers, flush=True)
        return 0


Command.lenient = "lenient" in sys.argv[2:]
Command.cli_executor(["ansible", "all", "--inventory=" + sys.argv[1]])
