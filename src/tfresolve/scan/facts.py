"""What a scan finds. Every path is POSIX, and relative to the repository's root."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge.compilers import Sign
from tfresolve.knowledge.system_packages import Kind

ClueKind = Literal[
    "syntax",  # The file doesn't compile on another Python.
    "builtin",  # xrange, unicode
    "method",  # .iteritems(). Weak, since the object's type is unknown.
    "stdlib",  # A module or a name that came or went: cPickle, collections.Mapping
    "implicit-relative-import",
    "shebang",  # Weak, since `python train.py` ignores it.
]
Manager = Literal["pip", "conda"]
MentionSource = Literal[
    "dockerfile", "ci", "script", "notebook", "readme", "saved-model", "notebook-metadata"
]
EntryPoint = Literal["main-task", "readme", "name", "main-guard", "notebook"]
SkipKind = Literal[
    "syntax-error",  # The rest of the file was still read.
    "unreadable",
    "too-large",
    "symlink",
    "environment",
    "not-python",  # A notebook that is empty, or for another language.
    "vendored",
    "limit",
]


@dataclass(frozen=True, slots=True)
class Location:
    """A line of a file, or of a notebook's cell. Both count from 1, and 0 stands for none."""

    path: str
    line: int
    cell: int = 0

    def __lt__(self, other: "Location") -> bool:
        return (self.path, self.cell, self.line) < (other.path, other.cell, other.line)

    def __str__(self) -> str:
        if self.cell:
            return f"{self.path}:cell {self.cell}, line {self.line}"
        return f"{self.path}:{self.line}" if self.line else self.path


@dataclass(frozen=True, slots=True)
class Call:
    """The shape of a call's arguments."""

    positional: int
    keywords: tuple[str, ...] = ()
    is_partial: bool = False
    """It has `*` or `**`, so it may pass more than this."""


@dataclass(frozen=True, slots=True)
class Usage:
    """An import of a module that isn't the repository's own, or a use of a name in one."""

    name: str
    """The full dotted name, with aliases resolved: `tensorflow.contrib.rnn.LSTMCell`."""
    location: Location
    module: str
    """What the statement that bound it imports: `scipy` for `from scipy import misc`."""
    is_import: bool = False
    optional: bool = False
    """The code goes on without it: it has a fallback, or is behind a version or platform test."""
    at_import_time: bool = True
    """It is not inside a function."""
    call: Call | None = None
    is_conditional: bool = False
    """It is in an arm of an `if`, other than the test for `__main__`."""

    @property
    def top_level(self) -> str:
        return self.name.partition(".")[0]


@dataclass(frozen=True, slots=True)
class Alternatives:
    """Groups of usages, of which one whole group must work.

    For "fallback", each group is the imports of one branch of a `try`; they are also among the
    file's usages, as optional. For "star", each is one module's reading of a name that only a
    `from ... import *` can have bound, the last import first; they are not among the usages.
    """

    kind: Literal["fallback", "star"]
    options: tuple[tuple[Usage, ...], ...]


@dataclass(frozen=True, slots=True)
class PythonClue:
    """Something that only some versions of Python have."""

    specifier: SpecifierSet
    kind: ClueKind
    detail: str
    """A noun phrase for syntax, such as "a print statement", and otherwise the name."""
    location: Location
    at_import_time: bool = True
    backport: str = ""
    """The package that gives older Pythons this module, such as `future` for `builtins`."""


@dataclass(frozen=True, slots=True)
class MissingImport:
    """An import of the repository's own module, where no such file exists."""

    name: str
    location: Location
    optional: bool = False
    built_from: str = ""
    """The file that it is built from or by, or `.gitmodules` for a submodule."""

    @property
    def is_compiled(self) -> bool:
        return bool(self.built_from) and not self.built_from.endswith((".gitmodules", ".proto"))


@dataclass(frozen=True, slots=True)
class SystemNeed:
    """A program, a header or a system's package that a file names."""

    kind: Kind
    name: str
    location: Location


@dataclass(frozen=True, slots=True)
class NativeCode:
    sources: tuple[str, ...] = ()
    """The files in C, C++, CUDA, Cython or Fortran."""
    builders: tuple[str, ...] = ()
    """The setup files, Makefiles and scripts that compile."""
    modules: Mapping[str, str] = field(default_factory=dict)
    """For each Python module that they make, by its path with no suffix, the file that names it."""
    signs: tuple[tuple[Sign, Location], ...] = ()
    needs: tuple[SystemNeed, ...] = ()
    """What those files and the shell scripts include or start."""

    @property
    def has_cuda(self) -> bool:
        return any(path.endswith(".cu") for path in self.sources)


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A Python file or a notebook."""

    path: str
    usages: tuple[Usage, ...] = ()
    """Of third-party modules, in the order of the file."""
    stdlib_usages: tuple[Usage, ...] = ()
    local_imports: tuple[str, ...] = ()
    """The source files that it imports, with the `__init__.py` of their packages."""
    python: tuple[PythonClue, ...] = ()
    """The first place of each clue. Guarded code gives none, but for its syntax."""
    is_entry_point: bool = False
    is_test: bool = False
    is_notebook: bool = False
    methods_called: frozenset[str] = frozenset()
    """The attributes that it calls on objects of unknown type, such as `as_matrix`."""
    alternatives: tuple[Alternatives, ...] = ()
    missing_imports: tuple[MissingImport, ...] = ()
    search_path: tuple[str, ...] = ()
    """The folders that its own imports need on `sys.path`. The root is "."."""
    sys_path: tuple[str, ...] = ()
    """The folders that it puts there itself."""
    entry_point_reasons: tuple[EntryPoint, ...] = ()
    """Why it is an entry point, strongest first."""
    is_tooling: bool = False
    """It builds or documents the project, as `setup.py` and `docs/conf.py` do."""
    is_vendored: bool = False
    """It is in a copy of a library, and was read only because other code imports it."""
    environment: tuple[tuple[str, str], ...] = ()
    """The environment variables that it sets to literal text, in the order of the file.

    One that is set after the import that reads it has no effect, and is left out.
    """
    programs: tuple[SystemNeed, ...] = ()
    """The well-known programs that it starts."""


@dataclass(frozen=True, slots=True)
class Mention:
    """A package, or Python, that something other than a requirement file names.

    "1.4.0" gives `==1.4.0`, "1.4" and "1.x" give `==1.4.*` and `==1.*`, and "1.4+" gives `>=1.4`.
    An install line keeps its own specifier, which may be empty.
    """

    name: str
    """Normalized. It may be "python", and is empty for a URL that shows no name."""
    specifier: SpecifierSet
    manager: Manager
    source: MentionSource
    is_install: bool
    """An install line names it. Any other mention gives a version, and no reason to install."""
    location: Location
    url: str = ""
    """Set where it is installed from a URL, from git or from an index of its own."""
    extras: tuple[str, ...] = ()
    channel: str = ""
    """The conda channel that the line names."""


@dataclass(frozen=True, slots=True)
class TypedCommand:
    """A command that a README tells its reader to type."""

    words: tuple[str, ...]
    folder: str
    """Where the `cd` commands before it lead. It may not exist."""
    variables: tuple[tuple[str, str], ...]
    placeholder: str
    """The arguments that the reader is to fill in. They are not among the words."""
    location: Location


@dataclass(frozen=True, slots=True)
class GitSource:
    """Another git repository that a document clones, installs or links to, or a submodule."""

    url: str
    """As for pip: `git+URL`, and `@REVISION` if one is named."""
    location: Location
    is_only_linked: bool = False


@dataclass(frozen=True, slots=True)
class SavedModel:
    """A Keras or TensorFlow model file. Its versions are also among the mentions."""

    path: str
    format: Literal["h5", "keras", "saved-model"]
    keras: Version | None = None
    """None in a file of weights from Keras 1, which recorded no version there."""
    is_tf_keras: bool = False
    """`tf.keras` saved it, as the "-tf" of "2.2.4-tf" shows."""
    tensorflow: Version | None = None
    python: SpecifierSet | None = None
    """The Pythons that can load the code of its Lambda layers, if it has any."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file or folder that was not read, or only in part."""

    path: str
    kind: SkipKind
    detail: str = ""
    hint: str = ""
    """What would let it be read."""


@dataclass(frozen=True, slots=True)
class Repository:
    """Everything that a scan found."""

    root: Path
    files: tuple[SourceFile, ...] = ()
    mentions: tuple[Mention, ...] = ()
    requirement_files: tuple[str, ...] = ()
    """Best first."""
    written: date | None = None
    """When the bulk of the code had been written. A small, late commit doesn't move it."""
    last_changed: date | None = None
    skipped: tuple[Skipped, ...] = ()
    saved_models: tuple[SavedModel, ...] = ()
    unread: tuple[Skipped, ...] = ()
    """The Python code among `skipped` that should have been read. No check can vouch for it."""
    commands: tuple[TypedCommand, ...] = ()
    native: NativeCode = field(default_factory=NativeCode)
    system_needs: tuple[SystemNeed, ...] = ()
    """What the READMEs install with the system's package manager, or start."""
    libraries_named: frozenset[str] = frozenset()
    """The well-known libraries of which a README speaks, with or without a version."""
    git_sources: tuple[GitSource, ...] = ()
    downloads: tuple[tuple[Location, str], ...] = ()
    """The lines of READMEs that say where to get data or weights."""
