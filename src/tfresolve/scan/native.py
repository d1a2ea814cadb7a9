"""Reads a repository's compiled code, and the files that build it. Nothing is ever run."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname, join

from tfresolve.knowledge.compilers import signs
from tfresolve.knowledge.system_packages import known_programs, package_with
from tfresolve.scan.facts import Location, NativeCode, SystemNeed
from tfresolve.scan.listing import Listing, text_or_empty

MOST_FILES = 2000

_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|cu|pyx|f|f90|i)", re.IGNORECASE)
_HEADER = re.compile(r".*\.(h|hh|hpp|cuh)")
_BUILDER = re.compile(r"(.*/)?((\w*setup\w*|build\w*)\.py|[Mm]akefile|CMakeLists\.txt|[^/]*\.sh)")
_COMPILES = re.compile(
    r"(?m)^(?!.*\b(apt|apt-get|yum|brew|conda)\b)[^#\n]*?(\bmake -C\b|\$\(MAKE\)"
    r"|\bext_modules\b|\bbuild_ext\b|\badd_(library|executable)\b|\$[({](CC|CXX|NVCC)\b"
    r"|(?<![\w.-])(gcc|g\+\+|clang(\+\+)?|nvcc|gfortran|f2py|cythonize|cmake)[\s\"'])"
)
_INCLUDE = re.compile(r'#\s*include\s*[<"]([^>"\n]+)')
_STARTS = re.compile(r"(?m)(?:^|[;&|(`=]|\bthen|\bdo)[ \t@]*([\w-]+)[ \t]")
_EXTENSION = re.compile(r"""Extension\(\s*(?:name\s*=\s*)?["']([\w.]+)["']""")
_QUOTED_NAME = re.compile(r"""["']([A-Za-z_][\w.]*)["']""")
_MODULE = re.compile(r"(?:(?:PYBIND11|BOOST_PYTHON)_MODULE\(\s*|\bPyInit_|^%module\s+)(\w+)", re.M)


def read_native(listing: Listing) -> NativeCode:
    sources = [path for path in listing.others if _SOURCE.fullmatch(path)][:MOST_FILES]
    headers = [path for path in listing.others if _HEADER.fullmatch(path)][:MOST_FILES]
    scripts = [p for p in (*listing.others, *listing.sources) if _BUILDER.fullmatch(p)][:MOST_FILES]
    read = (*scripts, *sources, *headers) if sources else scripts
    texts = {path: text_or_empty(listing.root, path) for path in read}
    builders = [path for path in scripts if sources and _COMPILES.search(texts[path])]
    modules = {
        join(dirname(path), *name.split(".")): path
        for path in (*sources, *builders)
        for name in _modules_in(path, texts[path])
    }
    found = [
        (sign, place)
        for sign in (signs() if sources else ())
        if not sign.unless or not any(re.search(sign.unless, text) for text in texts.values())
        if (place := next(_places_of(sign.pattern, texts), None))
    ]
    needs = tuple(_system_needs(texts, headers))
    return NativeCode(tuple(sources), tuple(builders), modules, tuple(found), needs)


def _modules_in(path: str, text: str) -> list[str]:
    """Return the names of the Python modules that a file becomes, or builds."""
    if not path.endswith(".py"):
        return [name for name in _MODULE.findall(text) if not name.isupper()]
    # A name may reach Extension through a variable. Then its ending gives it away.
    named = (n for n in _QUOTED_NAME.findall(text) if re.search(r"[._](cuda|cpp|ext|_C)$", n))
    return [*_EXTENSION.findall(text), *(name for name in named if not _SOURCE.fullmatch(name))]


def _places_of(pattern: str, texts: dict[str, str]) -> Iterator[Location]:
    """Yield where a pattern matches, but not in a line that is a comment."""
    for path, text in texts.items():
        for found in re.finditer(pattern, text):
            line = text[text.rfind("\n", 0, found.start()) + 1 : found.end()]
            if not re.match(r"\s*(//|#(?!\s*(include|define)))", line):
                yield _location(path, text, found)


def _system_needs(texts: dict[str, str], headers: list[str]) -> Iterator[SystemNeed]:
    own = {basename(path) for path in headers}
    for path, text in texts.items():
        if not _BUILDER.fullmatch(path):
            for found in _INCLUDE.finditer(text):
                is_own = basename(found[1]) in own or any(f"/{found[1][:6]}" in h for h in headers)
                if not is_own and package_with("header", found[1]):
                    yield SystemNeed("header", found[1], _location(path, text, found))
        elif not path.endswith(".py"):
            code = re.sub(r"(?m)^[ \t]*#.*", "", text)
            for found in _STARTS.finditer(code):
                if found[1] in known_programs():
                    yield SystemNeed("program", found[1], _location(path, code, found))


def _location(path: str, text: str, found: re.Match[str]) -> Location:
    return Location(path, text.count("\n", 0, found.start()) + 1)
