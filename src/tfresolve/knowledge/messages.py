"""Reading a log: which known messages it holds, and what they mean."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from packaging.version import Version

from tfresolve.knowledge import frameworks, tables

_LONGEST_LINE = 2000
_COLOUR = re.compile(r"\x1b\[[\d;]*m|\0")


class Message(NamedTuple):
    pattern: str
    cause: str
    example: str
    fix: str = ""


@dataclass(frozen=True)
class Finding:
    line: str
    cause: str
    fix: str
    harmless: bool


class _Messages(NamedTuple):
    source: str
    message: tuple[Message, ...]


def known_messages() -> tuple[Message, ...]:
    return tables.read(_Messages, "messages").message


def diagnose(lines: Iterable[str]) -> list[Finding]:
    """Explain the known messages in a log: each cause once, and the harmless ones last."""
    patterns = [(re.compile(message.pattern), message) for message in known_messages()]
    findings: dict[str, Finding] = {}
    for line in dict.fromkeys(_COLOUR.sub("", line[:_LONGEST_LINE]).strip() for line in lines):
        for pattern, message in patterns:
            if match := pattern.search(line):
                groups = match.groupdict()
                cause = message.cause.format(**groups) + _users_of(groups.get("library", ""))
                fix = message.fix.format(**groups)
                findings.setdefault(cause, Finding(line, cause, fix, harmless=not fix))
                break
    return sorted(findings.values(), key=lambda finding: finding.harmless)


def _users_of(library: str) -> str:
    """Say which CUDA or cuDNN has a library, and which releases of the framework load it."""
    framework = frameworks.default()
    builds = [
        (str(series), build)
        for series in (framework.known_series() if library else ())
        for build in framework.series_of(series).gpu
        if library in build.libraries
    ]
    if not builds:
        return ""
    product = "cuDNN" if "cudnn" in library else "CUDA"
    versions = sorted({getattr(build, product.lower()) for _, build in builds}, key=Version)
    names = [name for name, _ in builds]
    return f": it is in {product} {_span(versions)}, for {framework.title} {_span(names)}"


def _span(items: list[str]) -> str:
    return items[0] if items[0] == items[-1] else f"{items[0]} to {items[-1]}"
