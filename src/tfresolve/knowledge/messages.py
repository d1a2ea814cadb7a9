"""Reading a log: which known messages it holds, and what they mean."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from packaging.version import Version

from tfresolve.knowledge import stacks
from tfresolve.knowledge.tables import rows

_LONGEST_LINE = 2000
_COLOUR = re.compile(r"\x1b\[[\d;]*m|\0")


@dataclass(frozen=True)
class Message:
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


@cache
def known_messages() -> tuple[Message, ...]:
    return rows(Message, "messages", "message")


def diagnose(lines: Iterable[str]) -> list[Finding]:
    """Each cause once, the harmless ones last."""
    patterns = [(re.compile(message.pattern), message) for message in known_messages()]
    findings: dict[str, Finding] = {}
    for line in dict.fromkeys(_COLOUR.sub("", line[:_LONGEST_LINE]).strip() for line in lines):
        for pattern, message in patterns:
            if match := pattern.search(line):
                groups = match.groupdict()
                cause = message.cause.format(**groups) + _whose(groups.get("library", ""))
                fix = message.fix.format(**groups)
                findings.setdefault(cause, Finding(line, cause, fix, harmless=not fix))
                break
    return sorted(findings.values(), key=lambda finding: finding.harmless)


def _whose(library: str) -> str:
    builds = [
        (name, build)
        for name in (stacks.known_series() if library else ())
        for build in stacks.series_of(Version(name)).gpu
        if library in build.libraries
    ]
    if not builds:
        return ""
    product = "cuDNN" if "cudnn" in library else "CUDA"
    versions = sorted({getattr(build, product.lower()) for _, build in builds}, key=Version)
    series = [name for name, _ in builds]
    return f": it is in {product} {_span(versions)}, for TensorFlow {_span(series)}"


def _span(items: list[str]) -> str:
    return items[0] if items[0] == items[-1] else f"{items[0]} to {items[-1]}"
