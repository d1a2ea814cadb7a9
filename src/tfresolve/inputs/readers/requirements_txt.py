"""Read pip's requirements files. The other formats' pip entries are read as lines of one."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urljoin

from tfresolve.errors import InputError
from tfresolve.inputs.files import InputFile, local_path
from tfresolve.inputs.parsed import ParsedInputs, located, pip_spec, with_own_source
from tfresolve.inputs.project import ALWAYS, Condition, Line
from tfresolve.inputs.readers import direct, pip_options
from tfresolve.model.urls import checked_url, recordable, without_secrets
from tfresolve.parsers import requirements
from tfresolve.parsers.requirements import PipOption

DEEPEST_INCLUDE = 50

# conda's single `=`, a row of `pip list`, and `~=4`.
_SLIPS = (
    (re.compile(r"^([\w.\[\],-]+)\s*=(?!=)\s*(?=\d)"), r"\1=="),
    (re.compile(r"^([\w.-]+)\s+\(?(\d[\w.+!-]*)\)?$"), r"\1==\2"),
    (re.compile(r"~=\s*(\d+)(?![\w.])"), r"==\1.*"),
)
_RULER = re.compile(r"---[- ]*")


def read(file: InputFile, into: ParsedInputs) -> None:
    LineReader(into, (file,)).read()


def without_slips(line: str) -> str:
    """Correct the typing slips that pip rejects, but that have only one meaning."""
    for slip, meant in _SLIPS:
        line = slip.sub(meant, line)
    return line


@dataclass(frozen=True)
class LineReader:
    """Reads lines as pip does."""

    into: ParsedInputs
    chain: tuple[InputFile, ...] = ()
    """The lines' file, after those that included it. Empty for typed lines."""
    condition: Condition = ALWAYS
    as_constraints: bool = False

    def read(self) -> None:
        file = self.chain[-1]
        for number, text, is_comment in requirements.logical_lines(file.text):
            origin = f"{file.label}:{number}"
            if is_comment:
                self.into.warnings.append(
                    f"{origin}: {without_secrets(text)!r} isn't read: for pip it is part of the "
                    "comment above it, which ends in a backslash"
                )
            elif not _RULER.fullmatch(text):
                self.line(Line(text, origin))

    def lines(self, lines: Iterable[Line]) -> None:
        for line in lines:
            self.line(line)

    def line(self, line: Line) -> None:
        self.into.count_line(line.origin)
        is_bound = line.index not in ("", pip_options.PYPI)
        with self.into.reading(with_own_source(line.text) if is_bound else line.text):
            self._line(line)

    def _line(self, line: Line) -> None:
        if line.is_flat and not line.text:
            self.into.extra_indexes.append(self._flat_index(line))
            return
        text = self.into.expanded(line.text, line.origin).strip()
        try:
            requirement, options = requirements.split(text)
        except ValueError as error:
            raise InputError(
                located(line.origin, f"{without_secrets(text)!r} isn't a line of pip's files"),
                details=[without_secrets(str(error))],
                hint="correct the option or remove it, and give each package a line of its own",
            ) from None
        if requirement and direct.is_direct(requirement):
            self._direct(requirement, line.origin)
        elif requirement or not options:
            self._requirement(replace(line, text=requirement))
        if requirement:
            options = pip_options.after_requirement(options, line.origin, self.into)
        for option in options:
            self._option(option, line.origin)

    @property
    def _folder(self) -> Path:
        return self.chain[-1].path.parent if self.chain else Path()

    def _requirement(self, line: Line) -> None:
        spec = pip_spec(without_slips(line.text), line.origin)
        if line.is_flat:
            spec = replace(spec, index=recordable(self._flat_index(line)))
        elif index := self.into.expanded_index(line.index, line.origin):
            if index != pip_options.PYPI:
                self.into.credential_urls.append(checked_url(f"{spec.name}'s index", index))
            spec = replace(spec, index=recordable(index).rstrip("/"))
        specs = self.into.constraints if self.as_constraints else self.into.pip
        specs = self.into.limits if line.is_limit else specs
        specs.append(self.condition.on(spec))

    def _flat_index(self, line: Line) -> str:
        place = self.into.expanded_index(line.index, line.origin)
        self.into.trust.check_source(place, line.origin, self._folder)
        self.into.find_links.append(place)
        self.into.flat_indexes.add(place)
        return place

    def _direct(self, text: str, origin: str) -> None:
        specs = direct.read(text, origin, self._folder, self.condition, self.into)
        self.into.pip.extend(map(self.condition.on, specs))

    def _option(self, option: PipOption, origin: str) -> None:
        if option.name in ("--requirement", "--constraint"):
            chain = (*self.chain, self._included(option.value, origin))
            replace(self, chain=chain, as_constraints=option.name == "--constraint").read()
        elif option.name == "--editable":
            self._direct(option.value, origin)
        elif option.name == "--find-links":
            self.into.find_links.append(self._place_of_links(option.value))
        else:
            pip_options.apply(option, origin, self.into)

    def _place_of_links(self, place: str) -> str:
        """pip looks for a folder beside the file, and then in the working folder."""
        if "://" in place:
            return place
        path = local_path(place)
        is_beside = os.path.exists(self.into.root / self._folder / path)  # noqa: PTH110
        return str(self._folder / path if is_beside else path)

    def _included(self, name: str, origin: str) -> InputFile:
        shown = without_secrets(name)
        if self.chain and self.chain[-1].url:
            name = urljoin(self.chain[-1].url, name)
        if name.lower().startswith(("http:", "https:")):
            file = self.into.download(checked_url("-r", name))
        else:
            path = self._folder / local_path(name)
            file = InputFile(self.into.root, path).as_edited(self.into.edited)
            self.into.trust.check_file(path, origin, self._folder)
            if not file.exists:
                raise InputError(
                    located(origin, f"there is no file {shown}"), hint="correct that line"
                )
        if any(map(file.is_same_as, self.chain)):
            raise InputError(f"{origin}: {shown} includes itself", hint="remove that line")
        if len(self.chain) > DEEPEST_INCLUDE:
            raise InputError(
                f"{origin}: the files include each other more than {DEEPEST_INCLUDE} deep",
                hint="merge some of them",
            )
        self.into.files.append(file)
        return file
