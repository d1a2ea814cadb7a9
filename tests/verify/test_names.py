import json
import os
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from tfresolve.errors import InstallError
from tfresolve.install.runner import Runner
from tfresolve.scan.repository import scan_code
from tfresolve.verify.names.lookups import check_names

SHAPES = """
import functools

def area(width, height=1, *, unit="m"): ...

def renames(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        kwargs["size"] = kwargs.pop("old_size")
        return function(*args, **kwargs)
    return wrapper

@renames
def resize(size): ...

class Box:
    def __init__(self, side): ...
    @classmethod
    def unit(cls, label): ...

class Flags:
    def __getattr__(self, name):
        raise RuntimeError("flags are not parsed yet")

FLAGS = Flags()
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text), encoding="utf-8")


@pytest.fixture
def check(tmp_path):
    """Check some code against small libraries, in the Python that runs the tests."""

    def run(code, libraries=(), time_limit=120, python=Path(sys.executable)):
        write(tmp_path / "site", dict(libraries))
        write(tmp_path / "code", {"main.py": code} if isinstance(code, str) else code)
        path = os.pathsep.join([str(tmp_path / "code"), str(tmp_path / "site")])
        runner = Runner(python, {**os.environ, "PYTHONPATH": path})
        return check_names(runner, scan_code(tmp_path / "code"), time_limit)

    return run


def failures(results):
    return {result.name: result.status for result in results if result.status != "resolved"}


def test_missing_packages_and_names_are_found_with_their_lines(check):
    code = """\
    import os, shapes, nowhere
    import shapes.curves
    print(shapes.area, shapes.Box.volume, os.path.absent)
    print(shapes.Box.volume)
    """
    results = check(code, {"shapes.py": SHAPES})
    assert failures(results) == {
        "nowhere": "no-module",
        "shapes.curves": "no-name",
        "shapes.Box.volume": "no-name",
        "os.path.absent": "no-name",
    }
    (volume,) = (result for result in results if result.name == "shapes.Box.volume")
    assert [str(location) for location in volume.locations] == ["main.py:3", "main.py:4"]


def test_an_objects_attributes_are_left_alone(check):
    results = check("import shapes\nshapes.FLAGS.rate(1, 2)\n", {"shapes.py": SHAPES})
    assert [result.status for result in results] == ["resolved", "resolved"]


@pytest.mark.parametrize(
    ("call", "parameter"),
    [
        ("area()", "width"),
        ("area(1, depth=2)", "depth"),
        ("area(1, width=2)", "width"),
        ("area(1, 2, 3)", ""),
        ("area(*[], depth=2)", "depth"),
        ("Box()", "side"),
        ("Box.unit()", "label"),
    ],
)
def test_a_call_that_does_not_fit_is_found(check, call, parameter):
    result = check(f"import shapes\nshapes.{call}\n", {"shapes.py": SHAPES})[-1]
    assert (result.status, result.parameter) == ("bad-call", parameter)


def test_calls_that_work_raise_no_alarm(check):
    code = """\
    import shapes
    shapes.area(1, unit="cm"), shapes.area(**{"width": 1}), shapes.Box(1), shapes.Box.unit("a")
    shapes.resize(old_size=3)
    """
    assert failures(check(code, {"shapes.py": SHAPES})) == {}


def test_a_call_is_followed_through_a_decorator_that_changes_nothing(check):
    dispatch = """
    import functools
    def add_dispatch_support(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)
        return wrapper
    """
    package = """
    from flow.python.util.dispatch import add_dispatch_support
    @add_dispatch_support
    def reduce_sum(x, keepdims=False): ...
    """
    libraries = {"flow/__init__.py": package, "flow/python/util/dispatch.py": dispatch}
    result = check("import flow\nflow.reduce_sum(1, keep_dims=True)\n", libraries)[-1]
    assert (result.status, result.parameter) == ("bad-call", "keep_dims")


def test_a_submodule_counts_only_in_files_that_get_it_imported(check):
    libraries = {"sci/__init__.py": "", "sci/misc.py": "read = 1", "learn.py": "import sci.misc"}
    code = {
        "direct.py": "import sci.misc\nimport helper\nsci.misc.read\n",
        "helper.py": "import sci\ndef load():\n    return sci.misc.read\n",
        "indirect.py": "import learn, sci\nsci.misc.read\n",
        "forgetful.py": "import sci\nsci.misc.read\n",
    }
    found = {
        (result.status, result.is_unimported): [location.path for location in result.locations]
        for result in check(code, libraries)
        if result.name == "sci.misc.read"
    }
    assert found == {
        ("resolved", False): ["direct.py", "helper.py", "indirect.py"],
        ("no-name", True): ["forgetful.py"],
    }


def test_a_star_import_must_bind_the_name_from_one_of_its_modules(check):
    libraries = {"left.py": "__all__ = ['a']\na = hidden = 1", "right.py": "b = 1"}
    results = check("from left import *\nfrom right import *\nprint(a, b, hidden)\n", libraries)
    assert [name.rpartition(".")[2] for name in failures(results)] == ["hidden"]


@pytest.mark.parametrize(("libraries", "failed"), [({"slow.py": ""}, []), ({}, ["fast"])])
def test_one_of_two_alternative_imports_must_work(check, libraries, failed):
    code = """\
    try:
        import fast as parser
    except ImportError:
        import slow as parser
    try:
        import extra
    except ImportError:
        extra = None
    """
    assert list(failures(check(code, libraries))) == failed


def test_a_library_that_fails_says_who_wanted_what(check):
    libraries = {
        "models.py": "import backbones",
        "backbones.py": "import shapes\nshapes.generic_utils",
        "shapes.py": SHAPES,
    }
    results = check("import models, shapes\nmodels.Unet, shapes.area\n", libraries)
    assert failures(results) == {"models": "import-error", "models.Unet": "import-error"}
    result = results[0]
    assert (result.exception, result.missing_name) == ("AttributeError", "shapes.generic_utils")
    assert result.libraries == ("models", "backbones")
    assert result.output[0].startswith("Traceback")


def test_a_dependency_that_is_absent_is_not_taken_for_the_library_itself(check):
    (result,) = check("import models\n", {"models.py": "import nowhere"})
    assert (result.status, result.missing_name) == ("import-error", "nowhere")
    assert result.libraries == ("models",)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("import os; os.abort()", "crashed"),
        ("import sys; sys.exit(3)", "import-error"),
        ("import threading; threading.Event().wait()", "timed-out"),
    ],
)
def test_a_library_that_brings_python_down_takes_the_blame_alone(check, body, status):
    libraries = {"before.py": "", "broken.py": body, "later.py": "x = 1"}
    code = "import before, broken, later\nbroken.x, later.x, later.y\n"
    results = check(code, libraries, time_limit=10 if status == "timed-out" else 120)
    assert failures(results) == {"broken": status, "broken.x": status, "later.y": "no-name"}


def test_one_librarys_import_does_not_spoil_anothers(check):
    libraries = {
        "a_fails.py": "import base\ndel base.x\nraise ValueError",
        "base.py": "x = 1",
        "jealous.py": "import sys\nassert 'base' not in sys.modules",
    }
    results = check("import a_fails, base, jealous\nbase.x\n", libraries)
    assert failures(results) == {"a_fails": "import-error"}


def test_an_import_may_enable_a_name_and_a_notice_of_removal_is_a_missing_name(check):
    libraries = {
        "learn/__init__.py": """
        def __getattr__(name):
            raise (ImportError if name in ("boston", "Imputer") else AttributeError)(name)
        """,
        "learn/trial.py": "import learn\nlearn.Imputer = object",
        "learn/broken.py": "raise ValueError",
    }
    code = "import learn.trial\nimport learn.broken\nfrom learn import Imputer, boston\n"
    assert failures(check(code, libraries)) == {
        "learn.broken": "import-error",
        "learn.boston": "no-name",
    }


def test_a_library_that_wants_a_display_is_no_fault_of_versions(check):
    libraries = {"window.py": "raise RuntimeError('no display name and no $DISPLAY variable')"}
    (result,) = check("import window\n", libraries)
    assert (result.status, result.fault) == ("import-error", "display")


def test_the_repositorys_code_is_never_run_and_nothing_is_written_there(check, tmp_path):
    code = {"main.py": "import plugins\n", "settings.py": "open(__file__ + '.ran', 'w')\n"}
    (result,) = check(code, {"plugins.py": "import settings"})
    assert result.missing_name == "settings"
    assert sorted(path.name for path in (tmp_path / "code").iterdir()) == sorted(code)


def test_files_and_cells_that_do_not_compile_are_listed(check):
    sources = ["%load_ext autoreload\n!ls\nfor x in []:\n    !echo\n", "x = 1\nprint 'old'\n"]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    code = {
        "good.py": "print('é')\n",
        "old.py": "x = 1\nprint 'old'\n",
        "good.ipynb": json.dumps({"nbformat": 4, "cells": cells[:1]}),
        "old.ipynb": json.dumps({"nbformat": 4, "cells": cells}),
    }
    found = {str(result.locations[0]): result.status for result in check(code)}
    assert found == {"old.py:2": "syntax-error", "old.ipynb:cell 2, line 2": "syntax-error"}


def test_a_python_that_is_gone_is_an_error_with_a_hint(check, tmp_path):
    with pytest.raises(InstallError, match="tfresolve install"):
        check("import os\n", python=tmp_path / "python")


KERAS = {"keras.py": "import os\nassert os.environ.get('KERAS_BACKEND') == 'jax'\nModel = 1"}


def test_a_variable_that_decides_an_import_holds_for_the_program_that_sets_it(check):
    code = {
        "settings.py": "import os\nos.environ['KERAS_BACKEND'] = 'jax'",
        "train.py": "import settings, keras, model",
        "model.py": "from keras import Model",
        "forgetful.py": "import keras",
    }
    (failed,) = (result for result in check(code, KERAS) if result.status != "resolved")
    assert [location.path for location in failed.locations] == ["forgetful.py"]


def test_a_notebook_sets_a_variable_with_a_magic(check):
    cells = [{"cell_type": "code", "source": "%env KERAS_BACKEND=jax\nimport keras"}]
    results = check({"demo.ipynb": json.dumps({"cells": cells})}, KERAS)
    assert {result.name: result.status for result in results}["keras"] == "resolved"


def test_no_other_variable_of_the_code_is_set(check):
    library = {"lib.py": "import os\nos.environ['PLUGIN']"}
    code = "import os\nos.environ['PLUGIN'] = 'mine'\nimport lib"
    assert failures(check(code, library)) == {"lib": "import-error"}


def test_the_places_in_a_notebook_come_in_the_order_of_its_cells(check):
    sources = ("import shapes\n\nshapes.gone", "shapes.gone")
    cells = [{"cell_type": "code", "source": source} for source in sources]
    notebook = json.dumps({"cells": cells, "nbformat": 4, "metadata": {}})
    results = check({"demo.ipynb": notebook}, {"shapes.py": ""})
    (gone,) = (result for result in results if result.name == "shapes.gone")
    assert [(place.cell, place.line) for place in gone.locations] == [(1, 3), (2, 1)]
