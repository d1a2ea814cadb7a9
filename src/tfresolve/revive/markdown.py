"""Write the report of `--report`, which can be sent to a repository's authors."""

import re
from collections.abc import Iterable, Iterator, Sequence

from tfresolve.revive.report import Revival
from tfresolve.scan.facts import Location

_VERDICTS = {
    True: "The names that the main task reaches resolve, and it was not seen to fail.",
    False: "The code does not run yet.",
    None: "The code was not checked.",
}


def render(revival: Revival) -> str:
    lines = ["# Running this repository today", "", _VERDICTS[revival.revived]]
    lines += ["", "## What had to differ", ""]
    lines += [f"- {_text(note)}" for note in revival.notes] or [
        "Nothing: the environment meets every requirement that the repository states."
    ]
    rows = ((d.subject, d.choice, d.reason) for d in revival.decisions)
    lines += _table("The environment", ("Package", "Version", "Why"), rows)
    results = ((t.name, t.command, t.source, t.status, t.detail) for t in revival.tasks)
    lines += _table("Tasks", ("Task", "Command", "From", "Result", "Detail"), results)
    places = ((str(Location(u.file, u.line, u.cell)), u.name, u.error) for u in revival.unresolved)
    lines += _table("What does not work", ("Place", "Name", "Error"), places)
    return "\n".join(lines) + "\n"


def _table(title: str, heads: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    if body := [f"| {' | '.join(map(_text, row))} |" for row in rows]:
        yield from ("", f"## {title}", "", f"| {' | '.join(heads)} |", "|---" * len(heads) + "|")
        yield from body


def _text(text: str) -> str:
    """Keep a repository's words from acting as Markdown or HTML."""
    printable = "".join(c if c.isprintable() else " " for c in text)
    return re.sub(r"([\\`*_[\]<>|&~#])", r"\\\1", printable)
