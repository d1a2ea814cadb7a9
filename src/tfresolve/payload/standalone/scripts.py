"""Writes the scripts that start an environment's Python, and those that activate it."""

import glob
import io
import json
import os
import pkgutil
import re
import zipfile

from .system import SCRIPTS, WINDOWS, below, native, raw, read, write

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_LONGEST_SHEBANG = 127
_ENTRY_POINT = """\
import re
import sys
from %s import %s
if __name__ == "__main__":
    sys.argv[0] = re.sub(r"(-script\\.pyw|\\.exe)?$", "", sys.argv[0])
    sys.exit(%s())
"""
_ACTIVATE_SH = """\
# Activates this environment in sh, bash or zsh, with: . ./activate
unset PYTHONHOME
%(variables)s
export PATH="$CONDA_PREFIX/bin:$PATH:$CONDA_PREFIX"
%(scripts)s
"""
_ACTIVATE_BAT = """\
@rem Activates this environment in cmd.
@set PYTHONHOME=
%(variables)s
@set "PATH=%(path)s;%%PATH%%"
%(scripts)s
"""
_RUN_SH = '#!%(shell)s\n. %(activate)s\nexec %(words)s"$@"\n'
_RUN_BAT = '@setlocal\n@call "%%~dp0activate.bat"\n@%(words)s%%*\n@exit /b %%errorlevel%%\n'


def content_of(name):
    # type: (str) -> bytes
    """Return a file of the archive that this installer runs from."""
    return pkgutil.get_data(__name__.partition(".")[0], name) or b""


def quoted(text):
    # type: (str) -> str
    return "'%s'" % text.replace("'", "'\\''")


def shebang(python, options=""):
    # type: (str, str) -> bytes
    """Return the lines that make the system run a file in `python`, wherever that lies."""
    plain = raw("#!%s%s\n" % (python, options))
    if WINDOWS:
        return raw('#!"%s"\n' % python)
    if len(plain) <= _LONGEST_SHEBANG and not re.search(b"[^!-~]", raw(python)):
        return plain
    lines = "#!/bin/sh\n# coding: utf-8\n'''exec' %s%s \"$0\" \"$@\" #'''\n"
    return raw(lines % (quoted(python), options))


def entry_point(line, folder, python):
    # type: (str, str, str) -> str
    """Write the script for `NAME = MODULE:FUNCTION`, and return its path from `folder`."""
    name, _, value = (part.strip() for part in line.partition("="))
    module, _, function = (part.strip() for part in value.partition("[")[0].partition(":"))
    code = raw(_ENTRY_POINT % (module, function.partition(".")[0], function))
    path, start = "%s/%s" % (SCRIPTS, name), shebang(python)
    if WINDOWS:  # A launcher, which runs the zip archive at its end.
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("__main__.py", code)
        path, start, code = path + ".exe", content_of("launcher.exe") + start, packed.getvalue()
    write(below(folder, path), start + code, executable=True)
    return path


def write_activation(prefix, plan):
    # type: (str, Any) -> None
    """Write `activate`, and `run` and `task`, which activate the environment for one command."""
    variables = [pair for pair in _variables(prefix) if pair[0] not in plan["set_by_image"]]
    folder = "etc/conda/activate.d"
    names = _names_in(prefix, folder, "*.bat" if WINDOWS else "*.sh")
    runner = plan["task_runner"]
    if WINDOWS:
        parts = {
            "variables": "\n".join(set_in_cmd(*pair) for pair in variables),
            "path": ";".join(os.path.normpath("%CONDA_PREFIX%/" + f) for f in plan["path"]),
            "scripts": "\n".join(
                '@call "%s" 1>&2' % os.path.normpath("%CONDA_PREFIX%/" + name) for name in names
            ),
        }
        task = '"%%~dp0python.exe" -E "%%~dp0%s" ' % os.path.normpath(runner)
        texts = {"activate.bat": in_utf_8(_ACTIVATE_BAT % parts)}
        texts.update({"run.bat": _RUN_BAT % {"words": ""}, "task.bat": _RUN_BAT % {"words": task}})
    else:
        parts = {
            "variables": "\n".join("export %s=%s" % (k, quoted(v)) for k, v in variables),
            "scripts": "\n".join('. "$CONDA_PREFIX"/%s >&2' % quoted(name) for name in names),
            "shell": "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh",
            "activate": quoted(os.path.join(prefix, "activate")),
        }
        task = '"$CONDA_PREFIX/bin/python" -E "$CONDA_PREFIX/%s" ' % runner
        texts = {"activate": _ACTIVATE_SH % parts, "run": _RUN_SH % dict(parts, words="")}
        texts["task"] = _RUN_SH % dict(parts, words=task)
    for name, text in texts.items():
        content = raw(text.replace("\n", os.linesep))
        write(os.path.join(prefix, name), content, executable=name != "activate")


def _names_in(prefix, folder, pattern):
    # type: (str, str, str) -> list[str]
    found = glob.glob(os.path.join(re.sub(r"([*?[])", r"[\1]", prefix), folder, pattern))
    return sorted("%s/%s" % (folder, os.path.basename(path)) for path in found)


def _variables(prefix):
    # type: (str) -> list[tuple[str, str]]
    """Return the environment's variables: ours, the packages', and over them the lock's."""
    found = {
        "CONDA_PREFIX": prefix,
        "CONDA_DEFAULT_ENV": os.path.basename(prefix),
        "PYTHONNOUSERSITE": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    state = _names_in(prefix, "conda-meta", "state")
    for name in _names_in(prefix, "etc/conda/env_vars.d", "*") + state:
        table = native(json.loads(read(below(prefix, name)).decode("utf-8")))
        found.update(table["env_vars"] if name in state else table)
    return [
        (name, str(value))
        for name, value in sorted(found.items())
        if value != "***unset***" and re.match(r"[A-Za-z_][A-Za-z0-9_]*\Z", name)
    ]


def set_in_cmd(name, value):
    # type: (str, str) -> str
    text = re.sub(r"[\r\n]", " ", value).replace("%", "%%")
    if '"' not in text:
        return '@set "%s=%s"' % (name, text)
    return "@set %s=%s" % (name, re.sub(r'[\^&|<>()"]', r"^\g<0>", text))


def in_utf_8(lines):
    # type: (str) -> str
    """Return a batch file that cmd reads rightly, whatever the console's code page."""
    if not re.search(r"[^\x00-\x7f]", lines):
        return lines
    start = """@for /f "tokens=2 delims=:." %%p in ('chcp') do @set TFRESOLVE_CP=%%p\n"""
    end = "@chcp %TFRESOLVE_CP% >nul\n@set TFRESOLVE_CP=\n"
    return start + "@chcp 65001 >nul\n" + lines + end
