"""Reads the pip and conda install commands in shell text. Nothing is ever run."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from posixpath import basename

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from tfresolve.scan.documents.prose import stated_version
from tfresolve.scan.facts import (
    GitSource,
    Location,
    Manager,
    Mention,
    MentionSource,
    Skipped,
    SystemNeed,
    TypedCommand,
)
from tfresolve.scan.git_sources import cloned_by, installed_from

Line = tuple[Location, str]

_LONGEST_COMMAND = 20_000
_PREFIX = re.compile(
    r"\(\S+\)|\S*[$>%]|[!(]|-\w*|--\S+|\w+=.*|sudo|env|then|do|else|time|yes|uv|RUN|travis_\w+"
    r"|\S*python[\d.]*(\.exe)?|py|\$\w+|\$?\{.*\}"
)
_PIP = re.compile(r"[!%$]?pip[\d.]*(\.exe)?")
_CONDA = re.compile(r"[!%$]?(conda|mamba|micromamba)")
_SYSTEMS = ("apt", "apt-get", "aptitude", "brew", "dnf", "port", "yum")
_INDEX_OPTIONS = {"-i", "--index-url", "--extra-index-url", "-f", "--find-links"}
_FILE_OPTIONS = {"-r", "--requirement", "--file"}
_OPTIONS_WITH_VALUE = {
    *_INDEX_OPTIONS,
    *_FILE_OPTIONS,
    *("-c", "--channel", "--constraint", "-n", "--name", "-p", "--prefix", "-t", "--target"),
    *("--trusted-host", "--timeout", "--default-timeout", "--retries", "--proxy", "--root"),
    *("--no-binary", "--only-binary", "--upgrade-strategy", "--progress-bar", "--cache-dir"),
    *("--use-feature", "--use-deprecated", "--install-option", "--global-option", "--src"),
    *("--clone", "--python", "--platform", "--python-version", "--root-user-action", "--solver"),
}
_URL = re.compile(r"(\w+\+)?\w+://|git[+@]")
_WHEEL = re.compile(r"(\w+)-(\d[\w.]*)(?:(?:\+|%2B)[\w.]+)?-.*\.whl")
_CONDA_SPEC = re.compile(
    r"(?:([\w./-]+)::)?([A-Za-z_][\w.-]*)\s*(?:(==?)([\d.*]+)\S*|([<>!~].*)|=.*)?"
)
_ASSIGNMENT = re.compile(r"\s*(?:export|ARG|ENV)?\s*([A-Za-z_]\w*)=[\"']?([^\s\"']+)[\"']?\s*$")
_VARIABLE = re.compile(r"\$\{\{.*?\}\}|\$\{(\w+)(?::?-([^}]*))?\}|\$(\w+)")
_SPACED_OPERATOR = re.compile(r"\s*([=<>~!]=)\s*(?=\d)")


@dataclass
class Instructions:
    """What documents say, gathered as they are read."""

    mentions: list[Mention] = field(default_factory=list)
    requirement_files: list[tuple[str, str]] = field(default_factory=list)
    """Each document that installs from a file, and the path as it is written there."""
    commands: list[TypedCommand] = field(default_factory=list)
    system_needs: list[SystemNeed] = field(default_factory=list)
    downloads: list[Line] = field(default_factory=list)
    libraries: set[str] = field(default_factory=set)
    git_sources: list[GitSource] = field(default_factory=list)
    scripts: list[tuple[str, str]] = field(default_factory=list)
    """Each README with a Python file that it names."""
    skipped: list[Skipped] = field(default_factory=list)


def lines_of(path: str, text: str, start: int = 1) -> Iterator[Line]:
    return ((Location(path, n), line) for n, line in enumerate(text.split("\n"), start))


def joined(lines: Iterable[Line]) -> Iterator[Line]:
    """Join continued lines, and fill in the variables that earlier lines set."""
    variables: dict[str, str] = {}
    pending: list[Line] = []
    for location, text in (*lines, (Location("", 0), "")):
        if pending and text.lstrip().startswith("#"):
            continue
        pending.append((location, text.rstrip().removesuffix("\\")))
        if not text.rstrip().endswith("\\"):
            command = _VARIABLE.sub(
                lambda found: variables.get(found[1] or found[3]) or found[2] or "$UNKNOWN",
                " ".join(text for _, text in pending)[:_LONGEST_COMMAND],
            )
            if assignment := _ASSIGNMENT.match(command.strip()):
                variables[assignment[1]] = assignment[2]
            yield pending[0][0], command
            pending = []


def read_installs(lines: Iterable[Line], source: MentionSource, findings: Instructions) -> None:
    for location, command in joined(lines):
        if re.search("install|conda|mamba|git ", command):
            for words in split_commands(_SPACED_OPERATOR.sub(r"\1", command)):
                _read_command(words, source, location, findings)


def split_commands(command: str) -> list[list[str]]:
    """Return the words of each command of a line. `tensorflow>=1.3` is meant as one word."""
    lexer = shlex.shlex(re.sub(r"(^|\s)#.*", "", command), posix=True, punctuation_chars=";&|")
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:  # An apostrophe of prose.
        return []
    groups = groupby(words, key=lambda word: not word.strip(";&|"))
    return [list(group) for is_separator, group in groups if not is_separator]


def _read_command(
    words: list[str], source: MentionSource, location: Location, findings: Instructions
) -> None:
    while words and _PREFIX.fullmatch(words[0]):
        words = words[1:]
    program = basename(words[0]) if words else ""
    manager: Manager = "conda" if _CONDA.fullmatch(program) else "pip"
    if source == "readme" and "install" in words and (manager == "conda" or program in _SYSTEMS):
        names = (re.sub("[=<>].*", "", word) for word in words[words.index("install") + 1 :])
        findings.system_needs += (SystemNeed("apt", name, location) for name in names)
    if source != "ci" and program.removeprefix("!") == "git":
        findings.git_sources[:] = cloned_by(words, location, findings.git_sources)
    if manager == "pip" and not _PIP.fullmatch(program):
        return
    arguments, options = _parse_options(words[1:])
    verb = arguments[0] if arguments else ""
    if verb != "install" and not (manager == "conda" and verb in ("create", "env")):
        return
    file_options = _FILE_OPTIONS | ({"-f"} if verb == "env" else set())
    findings.requirement_files += ((location.path, v) for o, v in options if o in file_options)
    blank = Mention("", SpecifierSet(), manager, source, True, location)
    if manager == "pip":
        index = next((value for option, value in options if option in _INDEX_OPTIONS), "")
        found = [_pip_mention(word, replace(blank, url=index)) for word in arguments[1:]]
        in_git = filter(None, map(installed_from, arguments[1:] if source != "ci" else ()))
        findings.git_sources += (GitSource(url, location) for url in in_git)
    else:
        channel = next((value for option, value in options if option in ("-c", "--channel")), "")
        specs = arguments[1:] if verb != "env" else []
        found = [_conda_mention(word, replace(blank, channel=channel)) for word in specs]
    findings.mentions += filter(None, found)


def _parse_options(words: list[str]) -> tuple[list[str], list[tuple[str, str]]]:
    arguments: list[str] = []
    options: list[tuple[str, str]] = []
    rest = iter(words)
    for word in rest:
        option, equals, value = word.partition("=")
        if re.match(r"\d?>", word):
            break
        if option in _OPTIONS_WITH_VALUE:
            options.append((option, value if equals else next(rest, "")))
        elif re.fullmatch(r"-[Uq]+r", word):
            options.append(("-r", next(rest, "")))
        elif not word.startswith("-"):
            arguments.append(word)
    return arguments, options


def _pip_mention(word: str, blank: Mention) -> Mention | None:
    if _URL.match(word):
        return _url_mention(word, blank)
    if "$" in word:
        word = re.sub(r"[=<>~!]=?[\w.]*\$.*", "", word)
    try:
        requirement = Requirement(word)
    except InvalidRequirement:  # A path, or a placeholder.
        return None
    if requirement.name.endswith((".whl", ".txt", ".gz", ".zip", ".py")):
        return None
    return replace(
        blank,
        name=canonicalize_name(requirement.name),
        specifier=requirement.specifier,
        extras=tuple(sorted(requirement.extras)),
        url=requirement.url or blank.url,
    )


def _url_mention(url: str, blank: Mention) -> Mention:
    """Name the package by its wheel, its `#egg=` or else its git repository."""
    if wheel := _WHEEL.fullmatch(basename(url)):
        name, specifier = wheel[1], stated_version(wheel[2])
    else:
        found = re.search(r"#egg=([\w.-]+)", url) or re.match(
            r"(?:git\b.*|.*(?:github|gitlab)\.com)[/:][\w.-]+/([\w.-]+?)(?:\.git)?(?:[@#/].*)?$",
            url,
        )
        name, specifier = found[1] if found else "", SpecifierSet()
    return replace(blank, name=canonicalize_name(name), specifier=specifier, url=url)


def _conda_mention(word: str, blank: Mention) -> Mention | None:
    if not (spec := _CONDA_SPEC.fullmatch(word)):
        return None
    channel, name, _, version, bounds = spec.groups()
    try:
        specifier = stated_version(version) if version else SpecifierSet(bounds or "")
    except InvalidSpecifier:
        specifier = SpecifierSet()
    return replace(blank, name=name.lower(), specifier=specifier, channel=channel or blank.channel)
