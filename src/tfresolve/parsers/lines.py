"""Parses the lines and sections in which setuptools and pip take requirements."""

import re
from collections.abc import Iterable, Iterator, Mapping

_COMMENT = re.compile(r"(^|\s)#.*")


def without_comment(line: str) -> str:
    return _COMMENT.sub("", line).rstrip()


def lines_of(value: object) -> list[str]:
    """Return the lines of a setuptools value, a list or a string, without blanks and comments."""
    items = sorted(map(str, value)) if isinstance(value, set) else value
    text = "\n".join(map(str, items)) if isinstance(items, list | tuple) else str(value or "")
    return list(filter(None, (without_comment(line).lstrip() for line in text.splitlines())))


def sections_of(text: str) -> dict[str, list[str]]:
    """Return the lines under each `[section]`. Those above the first have the empty name."""
    sections: dict[str, list[str]] = {"": []}
    current = sections[""]
    for line in lines_of(text):
        if line.startswith("["):
            current = sections.setdefault(line.strip("[]"), [])
        else:
            current.append(line)
    return sections


def with_markers(requirement: str, *markers: str) -> str:
    """Return a line that holds only where all of these markers do. Empty ones don't count."""
    joined = " and ".join(f"({marker})" for marker in markers if marker)
    return f"{requirement} ; {joined}" if joined else requirement


def flatten(sections: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """Yield the requirements of sections named `extra:marker`, each with those as its marker."""
    for section, lines in sections.items():
        extra, _, condition = section.partition(":")
        for line in lines:
            requirement, _, own = line.partition(";")
            markers = [own.strip(), condition.strip(), extra and f'extra == "{extra}"']
            yield with_markers(requirement.strip(), *markers)
