"""`tfresolve doctor`."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from tfresolve.cli import console, documents, options
from tfresolve.diagnose.findings import diagnose
from tfresolve.doctor.active import Active, examine
from tfresolve.doctor.suggestion import suggest
from tfresolve.doctor.toolkits import SystemToolkit, system_toolkits
from tfresolve.host import configuration, detect
from tfresolve.install.runner import Runner
from tfresolve.knowledge import frameworks
from tfresolve.model.machine import Computer
from tfresolve.model.urls import without_secrets
from tfresolve.parsers import text
from tfresolve.sandbox.policy import Tool
from tfresolve.workflows import sandboxes

LARGEST_LOG = 32 << 20

_PIP_SETTINGS = ("cert", "index-url", "proxy", "timeout", "trusted-host")
_VARIABLES = re.compile(r"(https?|no)_proxy|requests_ca_bundle|ssl_cert_file|tfresolve_\w*mirror")
_NO_DRIVER_UNDER_WSL = (
    "none in sight; install it in Windows only, and put /usr/lib/wsl/lib on LD_LIBRARY_PATH"
)


@click.command("doctor")
@click.option("--log", metavar="FILE", help="Explain the messages in this file; - reads them in.")
@options.as_json
def command(log: str | None, as_json: bool) -> None:
    """Say what this machine can run, or what an error message means."""
    if log is None:
        _describe_machine(as_json)
        return
    if log == "-":
        content = text.read_limited(sys.stdin.buffer, "the log", LARGEST_LOG)
    else:
        content = text.read_bytes(Path(log), LARGEST_LOG)
    findings = diagnose(text.decode(content).split("\n"))
    if as_json:
        console.show_json({"findings": [documents.finding(finding) for finding in findings]})
        return
    for finding in findings:
        console.show(finding.line[:200])
        console.show_finding(finding, "  ")
    if not findings:
        console.show("No message there is one that tfresolve knows.")
        console.show("Run `tfresolve doctor` in the environment that failed, to check it directly.")


def _describe_machine(as_json: bool) -> None:
    computer, toolkits = detect.this_computer(), system_toolkits()
    examined = _examine_python(computer)
    active = next((a for a in examined if a.framework is frameworks.default()), None)
    suggestion = suggest(computer, frameworks.default())
    tool = sandbox.tool if (sandbox := sandboxes.find()) else None
    if as_json:
        console.show_json(
            {
                "machine": documents.computer(computer),
                "toolkits": [documents.pick(t, "product version folder") for t in toolkits],
                "sandbox": tool and documents.pick(tool, "name limits"),
                "active": active and documents.active(active),
                "frameworks": [_framework_document(a) for a in examined if a.is_installed],
                "settings": [{"name": n, "value": v, "origin": o} for n, v, o in _settings()],
                "misplaced": list(map(str, configuration.misplaced_pip_files())),
                "suggestion": documents.pick(suggestion, "command remark"),
            }
        )
        return
    rows = [("Setting", f"{name} = {value}, from {origin}") for name, value, origin in _settings()]
    rows += [("Ignored", f"pip never reads {path}") for path in configuration.misplaced_pip_files()]
    rows += _active_rows(examined)
    console.show_columns([*_machine_rows(computer, toolkits), *_sandbox_rows(tool), *rows])
    for finding in {f.cause: f for each in examined for f in each.findings}.values():
        console.show_finding(finding, "  ")
    console.show(f"\nLock for this machine with `{suggestion.command}`: {suggestion.remark}.")


def _examine_python(computer: Computer) -> list[Active]:
    """Return what each framework sees in the Python on PATH, or nothing if there is none."""
    python = shutil.which("python") or shutil.which("python3")
    if not python:
        return []
    # With the user's own variables: the question is what happens when they run it.
    variables = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "0", "TF_CPP_VMODULE": "dso_loader=1"}
    runner = Runner(Path(python).absolute(), variables)
    return [examine(runner, computer, each) for each in frameworks.all_frameworks().values()]


def _framework_document(active: Active) -> documents.Document:
    findings = list(map(documents.finding, active.findings))
    keys = "name version=release gpus problem findings"
    return documents.pick(active, keys, name=active.framework.name, findings=findings)


def _settings() -> Iterator[tuple[str, str, str]]:
    """Yield the name, value and origin of each setting that affects tfresolve's downloads."""
    pip = {k: v for k, v in configuration.pip_settings().items() if k in _PIP_SETTINGS}
    for name, setting in (pip | configuration.condarc()).items():
        value = re.sub(r"[^\s/@']+:[^\s/@]+@", "", without_secrets(str(setting.value)))
        yield name, " ".join(value.split()), setting.origin
    for name in sorted(os.environ):
        if _VARIABLES.fullmatch(name.lower()):
            yield name, without_secrets(os.environ[name]).rpartition("@")[2], "the environment"


def _machine_rows(computer: Computer, toolkits: list[SystemToolkit]) -> Iterator[tuple[str, str]]:
    yield "Platform", computer.platform + (", under WSL" if computer.wsl else "")
    if computer.glibc:
        yield "glibc", computer.glibc
    if computer.platform.endswith("-64"):
        yield "AVX", "yes" if computer.avx else "no"
    driver = "; ".join(filter(None, [computer.driver, computer.driver_fault]))
    yield "Driver", driver or (_NO_DRIVER_UNDER_WSL if computer.wsl else "no NVIDIA driver")
    for gpu in computer.gpus:
        yield "GPU", f"{gpu.name}, compute capability {gpu.compute_capability or 'unknown'}"
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        yield "Visible", f"CUDA_VISIBLE_DEVICES={chosen}"
    for toolkit in toolkits:
        yield toolkit.product, f"{toolkit.version} in {toolkit.folder}"
    if not toolkits:
        yield "CUDA", "none on the system; most locks bring their own"


def _sandbox_rows(tool: Tool | None) -> Iterator[tuple[str, str]]:
    yield "Sandbox", tool.name if tool else "none, so nothing confines the packages of `revive`"
    yield from (("", f"code in it can still {limit}") for limit in (tool.limits if tool else ()))
    if sandboxes.may_fetch_bubblewrap():
        yield "", "`revive` will try conda-forge's bubblewrap first"


def _active_rows(examined: list[Active]) -> Iterator[tuple[str, str]]:
    yield "Python", examined[0].python if examined else "none on PATH"
    installed = [active for active in examined if active.is_installed]
    for active in installed or (a for a in examined if a.framework is frameworks.default()):
        sight = f"sees {active.gpus} GPU(s)" if active.gpus else f"sees no GPU: {active.problem}"
        yield (
            active.framework.title,
            f"{active.release} {sight}" if active.release else active.problem,
        )
