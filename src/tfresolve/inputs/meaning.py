"""What input files say, as statements that stay the same through comments, order and spelling.

A statement is `KIND NAME...`, such as `pip numpy>=1.20` or `option python 3.10`.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfresolve.inputs.declared import Declared
from tfresolve.inputs.job import Job
from tfresolve.inputs.text import relative
from tfresolve.model import matchspec
from tfresolve.model.request import Spec
from tfresolve.model.urls import without_secrets
from tfresolve.model.versions import spelled

_CODE = "code"
_SUBJECT = re.compile(r"\w+ [\w.-]+")
_RANGE = re.compile(r"(?:pip|constraint) [\w.\[\],-]+([<>=!~][^; ]*)")


@dataclass(frozen=True)
class Difference:
    subject: str
    then: str
    """Empty if it was added since."""
    now: str
    origin: str


def statements(job: Job, declared: Declared) -> dict[str, str]:
    """Each with its origin. What was typed is left out: the lock has the flags themselves."""
    found = {
        f"{kind} {normal(spec.text)}{_only_on(spec)}": spec.origin
        for kind, normal, listed in (
            ("pip", _pip, declared.pip),
            ("constraint", _pip, declared.constraints),
            ("conda", _conda, declared.conda),
        )
        for spec in listed
        if spec.origin
    }
    variables = dict(entry.split("=", 1) for entry in declared.variables)
    others = [*(f"variable {name}={value}" for name, value in variables.items())]
    others += _options(job, declared)
    return found | dict.fromkeys(others, "")


def of_code(inferred: Iterable[Spec]) -> list[str]:
    return [f"{_CODE} {spec.text}" for spec in inferred]


def without_code(says: Iterable[str]) -> list[str]:
    return [statement for statement in says if not statement.startswith(f"{_CODE} ")]


def differences(then: Collection[str], now: Mapping[str, str]) -> Iterator[Difference]:
    for subject in sorted(set(map(_subject, set(then) ^ now.keys()))):
        old, new = ([s for s in sorted(side) if _subject(s) == subject] for side in (then, now))
        if set(map(_value, old)) != set(map(_value, new)):
            origin = next((now[statement] for statement in new if statement not in then), "")
            yield Difference(subject, _wording(old), _wording(new), origin)


def _subject(statement: str) -> str:
    match = _SUBJECT.match(statement)
    return match[0] if match else statement


def _value(statement: str) -> object:
    """Equal for `==1.2` and `==1.2.0`."""
    match = _RANGE.match(statement)
    if not match:
        return statement
    try:
        return statement[: match.start(1)], SpecifierSet(match[1]), statement[match.end(1) :]
    except ValueError:
        return statement


def _wording(same_subject: Iterable[str]) -> str:
    return " and ".join(statement.partition(" ")[2] for statement in same_subject)


def _pip(text: str) -> str:
    requirement = Requirement(text)
    extras = ",".join(sorted(map(canonicalize_name, requirement.extras)))
    limit = f" @ {requirement.url} " if requirement.url else spelled(requirement.specifier)
    marker = f"; {requirement.marker}" if requirement.marker else ""
    return f"{canonicalize_name(requirement.name)}{extras and f'[{extras}]'}{limit}{marker}".strip()


def _conda(text: str) -> str:
    spec = matchspec.parse(text)
    version = spec.version if "|" in spec.version else ",".join(sorted(spec.version.split(",")))
    parts = (
        spec.name,
        version.strip("*") and version,
        spec.build,
        spec.channel and f"from {spec.channel}",
    )
    return " ".join(filter(None, parts))


def _only_on(spec: Spec) -> str:
    return f" on {' '.join(spec.platforms)}" if spec.platforms else ""


def _options(job: Job, declared: Declared) -> Iterator[str]:
    """The order of channels and indexes counts, as the first that has a package wins."""
    table = {key: value for key, value in job.table.items() if key not in ("name", "hardware")}
    typed, merged = (asdict(request.hardware) for request in (job.typed, job.flags))
    table |= {key: value for key, value in merged.items() if value != typed[key]}
    for key, more in (
        ("channels", declared.channels),
        ("extra_indexes", declared.extra_indexes),
        ("find_links", [p if "://" in p else relative(Path(p)) for p in declared.find_links]),
    ):
        places = (without_secrets(place).rstrip("/") for place in (*table.get(key, ()), *more))
        table[key] = tuple(dict.fromkeys(places))
    for key, value in table.items():
        text = " ".join(value) if isinstance(value, tuple) else str(value)
        if text:
            yield f"option {key.replace('_', '-')} {text}"
