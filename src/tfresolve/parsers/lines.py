"""Requirements as the lines and sections in which setuptools and pip take them."""

import re
from collections.abc import Iterable, Iterator, Mapping

_COMMENT = re.compile(r"(^|\s)#.*")


def without_comment(line: str) -> str:
    return _COMMENT.sub("", line).rstrip()


def lines_of(value: object) -> list[str]:
    """setuptools takes a list of lines, or one string with several."""
    text = "\n".join(map(str, value)) if isinstance(value, list | tuple) else str(value or "")
    return list(filter(None, (without_comment(line).lstrip() for line in text.splitlines())))


def flatten(sections: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """setuptools' sections, named `extra:marker`, as requirements with markers."""
    for section, lines in sections.items():
        extra, _, condition = section.partition(":")
        for line in lines:
            requirement, _, own = line.partition(";")
            markers = [own.strip(), condition.strip(), extra and f'extra == "{extra}"']
            marker = " and ".join(f"({marker})" for marker in markers if marker)
            yield f"{requirement.strip()} ; {marker}" if marker else requirement.strip()
