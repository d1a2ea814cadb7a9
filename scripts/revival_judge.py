"""Run one part of a checkout's judgement, and write down how it ended.

    python revival_judge.py imports|model RESULT.json [JUDGEMENT.py]

It runs in the revived environment, on Python 2.7 or later, from the checkout's root, and shares no
code with tfresolve. A judgement defines `imports()` and `model()`, and may call `run_imports`.
"""

# Python 2.7 has no pathlib.
# ruff: noqa: PTH100, PTH109, PTH118, PTH120, PTH122, PTH123, PTH206, PTH207

import ast
import glob
import importlib
import json
import os
import re
import sys
import traceback

NAME_ERRORS = (ImportError, AttributeError, NameError, SyntaxError)
NOT_ENTRY_POINTS = re.compile(r"(setup|conftest|noxfile|tests?|docs?)$|test_|_|.*_test$")
MAGIC = re.compile(r"^(\s*)[%!].*", re.MULTILINE)


def run_imports(*paths):
    """Run the top-level import statements of scripts or notebooks, and none of their work."""
    for path in paths:
        sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
        for tree in parse(path):
            tree.body = [s for s in tree.body if isinstance(s, (ast.Import, ast.ImportFrom))]
            exec(compile(tree, path, "exec"), {"__name__": "judged"})


def parse(path):
    """Return the syntax tree of a script, or those of a notebook's code cells."""
    with open(path, "rb") as stream:
        content = stream.read()
    if not path.endswith(".ipynb"):
        return [ast.parse(content, path)]
    cells = json.loads(content.decode("utf-8"))["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    return [ast.parse(MAGIC.sub(r"\1pass", s), path) for s in sources if not s.startswith("%%")]


def import_entry_points():
    """Import the root's packages and what its scripts import, or else those one folder down."""
    for folder in ("", "*"):
        scripts = entry_points(folder, "*.py") + entry_points(folder, "*.ipynb")
        packages = [os.path.dirname(path) for path in entry_points(folder, "*", "__init__.py")]
        if scripts or packages:
            break
    else:
        raise LookupError("no script, notebook or package was found")
    run_imports(*scripts)
    for parent, name in map(os.path.split, packages):
        sys.path.insert(0, os.path.abspath(parent))
        importlib.import_module(name)


def entry_points(*pattern):
    """Return the paths that match, less those of tests, documents and build files."""

    def is_entry_point(path):
        parts = os.path.splitext(path)[0].split(os.sep)
        return not any(NOT_ENTRY_POINTS.match(part) for part in parts if part != "__init__")

    return sorted(filter(is_entry_point, glob.glob(os.path.join(*pattern))))


def run_part(part, judgement):
    if judgement is None:
        import_entry_points()
        return
    names = {"__name__": "judgement", "run_imports": run_imports}
    exec(compile(parse(judgement)[0], judgement, "exec"), names)
    names[part]()


def main(part, result_path, judgement=None):
    result_path = os.path.abspath(result_path)
    sys.path[0] = os.getcwd()
    del sys.argv[1:]  # Research code reads its flags on import.
    result = {"error": "", "name_failed": False}
    try:
        run_part(part, judgement)
    except BaseException as error:  # A library that calls exit() has failed too.
        traceback.print_exc()
        lines = traceback.format_exception_only(type(error), error)
        message = lines[-1 if isinstance(error, SyntaxError) else 0].strip().splitlines()[0]
        result = {"error": message, "name_failed": isinstance(error, NAME_ERRORS)}
    with open(result_path, "w") as stream:
        json.dump(result, stream)


if __name__ == "__main__":
    main(*sys.argv[1:])
