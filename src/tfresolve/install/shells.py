"""Sets an environment's variables in each shell's own syntax, and starts a shell with them."""

import base64
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import PureWindowsPath

from tfresolve.errors import InputError
from tfresolve.install.runner import PAYLOAD
from tfresolve.payload.standalone.scripts import in_utf_8, set_in_cmd

Changes = Mapping[str, str | None]
"""The value of each variable that changes, or None to remove it."""

_HOOK = "TFRESOLVE_SHELL_HOOK"


class Syntax:
    """The syntax of sh, bash and zsh, from which the others are derived."""

    def can_set(self, name: str, value: str | None) -> bool:
        return bool(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name))

    def script(self, changes: Changes) -> str:
        """Return the lines that make these changes, as far as the shell can."""
        possible = ((name, value) for name, value in changes.items() if self.can_set(name, value))
        return "".join(f"{self._line(name, value)}\n" for name, value in possible)

    def _line(self, name: str, value: str | None) -> str:
        return f"unset {name}" if value is None else f"export {name}={shlex.quote(value)}"


class Fish(Syntax):
    def _line(self, name: str, value: str | None) -> str:
        return f"set -e {name};" if value is None else f"set -gx {name} {_fish_string(value)};"


class PowerShell(Syntax):
    def _line(self, name: str, value: str | None) -> str:
        return f"$Env:{name} = {'$null' if value is None else _powershell_string(value)}"


class Cmd(Syntax):
    """The syntax of a batch file."""

    def can_set(self, name: str, value: str | None) -> bool:
        return super().can_set(name, value) and not re.search(r"[\r\n\x1a]", value or "")

    def script(self, changes: Changes) -> str:
        return in_utf_8(super().script(changes)).replace("\n", "\r\n")

    def _line(self, name: str, value: str | None) -> str:
        return set_in_cmd(name, value or "")


_WINDOWS_SYNTAXES = {"powershell": PowerShell(), "pwsh": PowerShell(), "cmd": Cmd()}
_POSIX_SYNTAXES = {
    **dict.fromkeys(("bash", "zsh", "sh", "dash", "ash", "ksh"), Syntax()),
    "fish": Fish(),
}
# The bash of Git for Windows writes PATH in a form of its own.
_SYNTAXES = _WINDOWS_SYNTAXES if sys.platform == "win32" else _POSIX_SYNTAXES | _WINDOWS_SYNTAXES


def require_syntax(program: str) -> Syntax:
    """Return the syntax of a shell, given its name or its path."""
    if syntax := _SYNTAXES.get(_name_of(program)):
        return syntax
    raise InputError(
        f"tfresolve can't write a hook for {program}",
        details=[f"on this system it knows {', '.join(_SYNTAXES)}"],
        hint="name one of those with --shell, or use `tfresolve shell`, which starts any shell",
    )


def start(
    program: str, label: str, changes: Changes, variables: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Return a shell's arguments, and the variables that it needs besides the environment's.

    The user's startup files may put another Python first on PATH, as `conda init` does. So the
    shell makes the changes again after it has read them, and then puts `label` in its prompt.
    """
    name, prompt = _name_of(program), f"({label}) "
    if name not in _SYNTAXES:
        return [], {}
    hook = _SYNTAXES[name].script(changes)
    with_prompt = {_HOOK: f'{hook}PS1={shlex.quote(prompt)}"${{PS1-}}"'}
    match name:
        case "bash":
            return ["--rcfile", str(PAYLOAD / "shell/bashrc")], with_prompt
        case "zsh":
            own = {"TFRESOLVE_ZDOTDIR": variables["ZDOTDIR"]} if "ZDOTDIR" in variables else {}
            return [], {**with_prompt, **own, "ZDOTDIR": str(PAYLOAD / "shell")}
        case "fish":
            startup = f"source {_fish_string(str(PAYLOAD / 'shell/config.fish'))}"
            hook += f"set -g _tfresolve_label {_fish_string(prompt)};"
            return ["--init-command", startup], {_HOOK: hook}
        case "powershell" | "pwsh":
            hook += f"$Env:{_HOOK} = $null\n$TfresolvePrompt = $function:prompt\n"
            hook += f"function prompt {{ {_powershell_string(prompt)} + (& $TfresolvePrompt) }}"
            # Encoded, since Windows would take the quotes out of a plain argument.
            encoded = base64.b64encode(f"Invoke-Expression $Env:{_HOOK}".encode("utf-16-le"))
            return ["-NoLogo", "-NoExit", "-EncodedCommand", encoded.decode()], {_HOOK: hook}
        case "cmd":
            return [], {"PROMPT": prompt + variables.get("PROMPT", "$P$G")}
    return [], {}


def _name_of(program: str) -> str:
    # A Windows path may hold either slash. A version may follow the name, as in `zsh-5.9`.
    return re.split(r"[^a-z]", PureWindowsPath(program).name.lower())[0]


def _fish_string(text: str) -> str:
    return "'" + re.sub(r"[\\']", r"\\\g<0>", text) + "'"


def _powershell_string(text: str) -> str:
    """Return a literal on one line and in ASCII, since PowerShell decodes a pipe as it likes."""

    def code_units(found: re.Match[str]) -> str:
        data = found[0].encode("utf-16-be", "surrogatepass")
        return "".join(f"$([char]0x{unit})" for unit in data.hex(" ", 2).split())

    return '"' + re.sub(r"[^ -~]", code_units, re.sub(r'[`"$]', r"`\g<0>", text)) + '"'
