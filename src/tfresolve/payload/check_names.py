"""Look names up inside a locked environment: `python -S check_names.py JOB.json`.

`journal.jsonl` gets a line before each import and one for each answer, so that its reader knows
where a library hung or crashed. The first library that fails ends the run, since a package that is
half imported would spoil the later answers. The repository's files are compiled, and never run.
"""

import __future__

import ast
import importlib
import inspect
import json
import os
import re
import sys
import time
import traceback
import warnings

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

PYTHON_2 = sys.version_info[0] == 2
FUTURE_FLAGS = sum(getattr(__future__, n).compiler_flag for n in __future__.all_feature_names)
DECLARED_ENCODING = re.compile(b"\xef\xbb\xbf|(.*\n)?[ \t\f]*#.*coding[:=]")


def describe(error):
    # type: (BaseException) -> Any
    """Return the exception's type and message, as the end of a traceback gives them."""
    lines = traceback.format_exception_only(type(error), error)
    return as_text("".join(line for line in lines if not line.startswith(" "))).strip()


def as_text(string):
    # type: (Any) -> Any
    return string.decode("utf-8", "replace") if isinstance(string, bytes) else string


# Compiling.


def compile_file(path):
    # type: (str) -> None
    with open(path, "rb") as stream:
        source = stream.read()
    compile(source, "<file>", "exec", 0, True)
    # Python 2 refuses such a file when it is run or imported, but `compile` lets it pass.
    outside_ascii = PYTHON_2 and re.search(b"[\x80-\xff]", source)
    if outside_ascii and not DECLARED_ENCODING.match(source):
        line = source.count(b"\n", 0, outside_ascii.start()) + 1
        raise SyntaxError("Non-ASCII character, but no encoding declared", ("<file>", line, 0, ""))


def check_source(task):
    # type: (Any) -> dict[str, Any]
    """Compile a file, or a notebook's cells, where a `__future__` import holds for the rest."""
    cell, flags = 0, getattr(ast, "PyCF_ALLOW_TOP_LEVEL_AWAIT", 0)
    try:
        if task["cells"] is None:
            compile_file(task["path"] if os.name == "nt" else native(task["path"]))
        for cell, source in task["cells"] or ():  # noqa: B007
            code = compile(source.encode("utf-8") + b"\n", "<cell>", "exec", flags, True)
            flags |= code.co_flags & FUTURE_FLAGS
    except Exception as error:  # A null byte is a ValueError, and deep nesting a MemoryError.
        return {
            "status": "syntax-error",
            "error": describe(error),
            "exception": type(error).__name__,
            "line": getattr(error, "lineno", 0) or 0,
            "cell": cell,
        }
    return {"status": "resolved"}


# Fitting a call to a signature.


def unwrap(function, pass_through):
    # type: (Any, list[str]) -> Any
    """Return the function inside the decorators that are known to leave its arguments alone.

    Any other decorator may rename or supply arguments, so its own signature is the one that counts.
    """
    while inspect.isfunction(function) and hasattr(function, "__wrapped__"):
        path = function.__code__.co_filename.replace("\\", "/")
        if not (path + ":" + function.__code__.co_name).endswith(tuple(pass_through)):
            break
        function = function.__wrapped__
    return function


def receiver_of(callee):
    # type: (Any) -> tuple[Any, int]
    """Return the function that gets a call's arguments, and how many Python puts before them."""
    if inspect.ismethod(callee):
        return callee.__func__, int(callee.__self__ is not None)
    if not inspect.isclass(callee):
        return callee, 0
    if any(inspect.isfunction(vars(kind).get("__call__")) for kind in type(callee).__mro__):
        return None, 0  # Its metaclass takes the call.
    if inspect.isfunction(callee.__new__ if "__new__" in vars(callee) else None):
        return callee.__new__, 1  # It may return an object of another class, with its own __init__.
    initializer = getattr(callee, "__init__", None)
    return getattr(initializer, "__func__", initializer), 1


def misfit(function, bound, call):
    # type: (Any, int, Any) -> tuple[str, str]
    """Return what is wrong with a call, and the parameter at fault. Both are empty if it fits.

    It reads the code object, since `__signature__` often claims less than a function accepts.
    """
    code = function.__code__
    count, given = code.co_argcount, bound + call["positional"]
    positional = code.co_varnames[:count]
    keyword_only = code.co_varnames[count : count + getattr(code, "co_kwonlyargcount", 0)]
    named = positional[getattr(code, "co_posonlyargcount", 0) :] + keyword_only
    for keyword in call["keywords"]:
        if keyword not in named and not code.co_flags & inspect.CO_VARKEYWORDS:
            return "got an unexpected keyword argument '%s'" % keyword, keyword
        if keyword in named and keyword in positional[:given]:
            return "got multiple values for argument '%s'" % keyword, keyword
    if given > count and not code.co_flags & inspect.CO_VARARGS:
        counts = (count - bound, given - bound)
        return "takes at most %d positional arguments but %d were given" % counts, ""
    required = list(positional[given : max(0, count - len(function.__defaults__ or ()))])
    required += [n for n in keyword_only if n not in (function.__kwdefaults__ or ())]
    for name in required:
        if name not in call["keywords"] and not call["is_partial"]:
            return "missing required argument '%s'" % name, name
    return "", ""


def check_call(callee, task, pass_through):
    # type: (Any, Any, list[str]) -> dict[str, Any]
    function, bound = receiver_of(callee)
    function = unwrap(function, pass_through)
    if not inspect.isfunction(function):
        return {}
    complaint, parameter = misfit(function, bound, task["call"])
    if not complaint:
        return {}
    error = "TypeError: %s() %s" % (task["name"], complaint)
    return {"status": "bad-call", "error": error, "exception": "TypeError", "parameter": parameter}


# Looking a name up.


class ImportWatcher(object):
    """An import hook that finds nothing, but notes what is looked for, and what packages leave out.

    Once anyone imports `scipy.misc` it is an attribute of `scipy` for all, but in a real run a
    file that only imports `scipy` would not find it.
    """

    def __init__(self):
        # type: () -> None
        self.left_out = set()  # type: set[str]
        self.wanted = set(sys.modules)

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> None
        self.wanted.add(name)
        parent, _, last = name.rpartition(".")
        if not parent or last in getattr(sys.modules.get(parent), "__dict__", ()):
            return
        frame = sys._getframe()  # type: Any
        while frame:
            # By folder and not by name, since TensorFlow 1.15 runs as tensorflow_core.
            if frame.f_code.co_name == "<module>" and "__path__" in frame.f_globals:
                packages = tuple(folder + os.sep for folder in frame.f_globals["__path__"])
                if any((folder + os.sep).startswith(packages) for folder in path or ()):
                    return
            frame = frame.f_back
        self.left_out.add(name)

    find_module = find_spec  # Before Python 3.4.

    def take_wanted(self):
        # type: () -> list[str]
        """Return the top modules that were looked for since the last call, found or not."""
        wanted, self.wanted = self.wanted, set()
        return list({as_text(name).partition(".")[0] for name in list(wanted)})


class Absent(Exception):
    """A module or an attribute doesn't exist. The argument is the exception that said so."""


def frames_of_error():
    # type: () -> list[Any]
    frames, entry = [], sys.exc_info()[2]
    while entry:
        frames.append(entry.tb_frame)
        entry = entry.tb_next
    return frames


def is_inside_import():
    # type: () -> bool
    """Return whether the exception at hand came from a module's body, as it was imported."""
    return any(frame.f_code.co_name == "<module>" for frame in frames_of_error())


class Checker(object):
    def __init__(self, job, journal):
        # type: (Any, Any) -> None
        self.pass_through = job["pass_through"]
        self.journal = journal
        self.started = time.time()
        self.watcher = ImportWatcher()
        self.at = ""
        sys.meta_path.insert(0, self.watcher)

    def write(self, entry):
        # type: (dict[str, Any]) -> None
        self.journal.write(json.dumps(entry) + "\n")
        self.journal.flush()

    def reach(self, name):
        # type: (str) -> None
        self.at = name
        self.write({"at": name, "seconds": time.time() - self.started})

    def load(self, module):
        # type: (str) -> Any
        """Import a module, one package after another, so that the right one gets the blame."""
        parts = module.split(".")
        for count in range(1, len(parts) + 1):
            self.reach(".".join(parts[:count]))
            try:
                loaded = importlib.import_module(self.at)
            except ImportError as error:
                if is_inside_import() or "No module named" not in describe(error):
                    raise
                raise Absent(error)
        return loaded

    def attribute(self, owner, name, is_strict):
        # type: (Any, str, bool) -> Any
        """Return the last part of `name`. Unless strict, import it if it is a submodule."""
        self.reach(name)
        known = set(self.watcher.left_out)
        try:
            value = getattr(owner, name.rpartition(".")[2])
        except AttributeError as error:
            if is_inside_import():
                raise
            absent = Absent(error)
        except ImportError as error:
            # With no other error behind it, it is how scikit-learn says that a name has gone.
            is_notice = type(error) is ImportError and not getattr(error, "__context__", None)
            if is_inside_import() or not is_notice or "No module named" in describe(error):
                raise
            absent = Absent(error)
        else:
            # What a lazy loader imports below the name, it imports for everyone.
            new = self.watcher.left_out - known
            self.watcher.left_out -= {n for n in new if (n + ".").startswith(name + ".")}
            return value
        if is_strict or inspect.isclass(owner):
            raise absent
        try:
            submodule = self.load(name)
        except Absent:
            self.at = name
            raise absent
        self.watcher.left_out.add(name)
        return submodule

    def look_up(self, task):
        # type: (Any) -> dict[str, Any]
        name, module = native(task["name"]), native(task["module"])
        if not (name + ".").startswith(module + "."):  # `import a.b` binds `a` too.
            module = name.partition(".")[0]
        value, parts = self.load(module), name[len(module) :].split(".")[1:]
        if task["is_star"] and not is_exported(value, parts[0]):
            self.at = module + "." + parts[0]
            raise Absent(NameError("name '%s' is not defined" % parts[0]))
        submodules = []  # type: list[str]
        reached = module
        for part in parts:
            if reached != module and not (inspect.ismodule(value) or inspect.isclass(value)):
                return {"status": "resolved", "submodules": submodules}
            reached += "." + part
            value = self.attribute(value, reached, task["is_strict"])
            if reached in self.watcher.left_out and value is sys.modules.get(reached):
                submodules.append(reached)
        answer = {"status": "resolved", "submodules": submodules}  # type: dict[str, Any]
        if task["call"]:
            answer.update(check_call(value, task, self.pass_through))
        return answer

    def answer(self, task):
        # type: (Any) -> dict[str, Any]
        if "cells" in task:
            self.reach(task["name"])
            return check_source(task)
        try:
            return self.look_up(task)
        except Absent as absent:
            status = "no-name" if "." in self.at else "no-module"
            return self.failure(status, absent.args[0])
        except BaseException as error:  # A library may call sys.exit.
            answer = self.failure("import-error", error)
            answer["output"] = as_text(traceback.format_exc()).splitlines()
            answer["modules"] = [f.f_globals.get("__name__") or "" for f in frames_of_error()]
            return answer

    def failure(self, status, error):
        # type: (str, BaseException) -> dict[str, Any]
        kind = type(error).__name__
        return {"status": status, "error": describe(error), "exception": kind, "at": self.at}


def native(text):
    # type: (Any) -> Any
    return text.encode("utf-8") if PYTHON_2 else text


def is_exported(module, name):
    # type: (Any, str) -> bool
    """Return whether `from module import *` binds the name."""
    if hasattr(module, "__all__"):
        return name in module.__all__
    return name in vars(module) and not name.startswith("_")


def is_within(path, folder):
    # type: (str, str) -> bool
    path, folder = (os.path.join(os.path.normcase(os.path.realpath(p)), "") for p in (path, folder))
    return path.startswith(folder)


class NoModules(object):
    """A finder for a folder from which nothing is to be imported."""

    def find_spec(self, name, target=None):
        # type: (str, Any) -> None
        return None

    find_module = find_spec  # Before Python 3.4.


def start_site_without(root):
    # type: (str) -> None
    """Do what -S put off, but import nothing from the repository, not even a sitecustomize.py.

    An editable install puts the repository on the path. The environment may lie inside it.
    """

    def is_hidden(path):
        # type: (str) -> bool
        return is_within(path, root) and not is_within(path, sys.prefix)

    def finder_for(path):
        # type: (str) -> Any
        if not is_hidden(path):
            raise ImportError(path)
        return NoModules()

    del sys.path[0]  # This file's folder.
    sys.path_hooks.insert(0, finder_for)
    site = importlib.import_module("site")
    if not PYTHON_2:  # There, importing it is enough.
        site.main()
    sys.path[:] = [path for path in sys.path if not is_hidden(path)]


def main():
    # type: () -> None
    with open(sys.argv[1]) as stream:
        job = json.load(stream)
    start_site_without(native(job["root"]))
    warnings.simplefilter("ignore")
    with open("journal.jsonl", "w") as journal:
        del sys.argv[1:]  # Some libraries parse them as they are imported.
        checker = Checker(job, journal)
        for task in job["tasks"]:
            answer = checker.answer(task)
            checker.write({"answer": answer, "imported": checker.watcher.take_wanted()})
            if answer["status"] == "import-error":
                break
    os._exit(0)  # A library's threads or exit handlers could keep the process alive.


if __name__ == "__main__":
    main()
