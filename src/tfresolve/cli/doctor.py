"""`tfresolve doctor`."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from tfresolve.cli import console, documents, options
from tfresolve.doctor.active import Active, examine
from tfresolve.doctor.suggestion import suggest
from tfresolve.doctor.toolkits import SystemToolkit, system_toolkits
from tfresolve.host import configuration, detect
from tfresolve.install.interpreter import Interpreter
from tfresolve.knowledge import frameworks
from tfresolve.model.machine import Computer
from tfresolve.model.urls import without_secrets
from tfresolve.parsers import text
from tfresolve.verify.diagnose import diagnose

LARGEST_LOG = 32 << 20

_PIP_SETTINGS = ("cert", "default-timeout", "index-url", "proxy", "timeout", "trusted-host")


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
    computer, framework = detect.this_computer(), frameworks.default()
    toolkits = system_toolkits()
    python = shutil.which("python") or shutil.which("python3")
    # With the user's own variables: the question is what happens when they run it.
    variables = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "0", "TF_CPP_VMODULE": "dso_loader=1"}
    active = (
        examine(Interpreter(Path(python).absolute(), variables), computer, framework)
        if python
        else None
    )
    suggestion = suggest(computer, framework)
    if as_json:
        console.show_json(
            {
                "machine": documents.computer(computer),
                "toolkits": [documents.pick(t, "product version folder") for t in toolkits],
                "active": active and documents.active(active),
                "settings": [{"name": n, "value": v, "origin": o} for n, v, o in _settings()],
                "misplaced": list(map(str, configuration.misplaced_pip_files())),
                "suggestion": documents.pick(suggestion, "command remark"),
            }
        )
        return
    rows = [("Setting", f"{name} = {value}, from {origin}") for name, value, origin in _settings()]
    rows += [("Ignored", f"pip never reads {path}") for path in configuration.misplaced_pip_files()]
    for line in console.columns([*_machine_rows(computer, toolkits), *rows, *_active_rows(active)]):
        console.show(line)
    for finding in active.findings if active else ():
        console.show_finding(finding, "  ")
    console.show(f"\nLock for this machine with `{suggestion.command}`: {suggestion.remark}.")


def _settings() -> Iterator[tuple[str, str, str]]:
    """Yield the name, value and origin of each setting that affects tfresolve's downloads."""
    pip = {k: v for k, v in configuration.pip_settings().items() if k in _PIP_SETTINGS}
    for name, setting in (pip | configuration.condarc()).items():
        value = re.sub(r"[^\s/@']+:[^\s/@]+@", "", without_secrets(str(setting.value)))
        yield name, " ".join(value.split()), setting.origin
    for name in sorted(os.environ):
        if re.fullmatch(r"(https?|no)_proxy|requests_ca_bundle|ssl_cert_file", name.lower()):
            yield name, without_secrets(os.environ[name]).rpartition("@")[2], "the environment"


def _machine_rows(computer: Computer, toolkits: list[SystemToolkit]) -> Iterator[tuple[str, str]]:
    yield "Platform", computer.platform + (", under WSL" if computer.wsl else "")
    if computer.glibc:
        yield "glibc", computer.glibc
    if computer.platform.endswith("-64"):
        yield "AVX", "yes" if computer.avx else "no"
    yield "Driver", computer.driver or computer.driver_fault or "no NVIDIA driver"
    for gpu in computer.gpus:
        yield "GPU", f"{gpu.name}, compute capability {gpu.compute_capability or 'unknown'}"
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        yield "Visible", f"CUDA_VISIBLE_DEVICES={chosen}"
    for toolkit in toolkits:
        yield toolkit.product, f"{toolkit.version} in {toolkit.folder}"
    if not toolkits:
        yield "CUDA", "none on the system; most locks bring their own"


def _active_rows(active: Active | None) -> Iterator[tuple[str, str]]:
    yield "Python", active.python if active else "none on PATH"
    if active and active.release:
        sight = f"sees {active.gpus} GPU(s)" if active.gpus else f"sees no GPU: {active.problem}"
        yield frameworks.default().title, f"{active.release} {sight}"
    elif active:
        yield frameworks.default().title, active.problem
