import json
from pathlib import Path

import pytest

from tfresolve.inputs.code import clues
from tfresolve.knowledge import frameworks


@pytest.mark.parametrize(
    ("source", "gone_in"),
    [
        ("import tensorflow as T\nprint 'two'\nT.Session()", "2.0"),
        ("import os, tensorflow\ntensorflow.sub(1, 2)", "1.0"),
        ("from tensorflow.contrib import slim", "2.0"),
        ("from tensorflow import (keras,\n  placeholder as p)", "2.0"),
        ("from tensorflow import train\ntrain.Saver()", "2.0"),
        ("import tensorflow as tf\nest = tf.estimator", "2.16"),
        ("from keras.layers.core import Dense", "2.13"),
        ("import tensorflow as tf\n# tf.Session\n'''\ntf.contrib\n'''\n'tf.sub'", None),
        ("import tensorflow.compat.v1 as tf\ntf.Session()", None),
        ("import tensorflow as tf\ntf = tf.compat.v1\ntf.Session()", None),
        (
            "try: import tensorflow.compat.v1 as tf\nexcept: import tensorflow as tf\ntf.Session()",
            None,
        ),
        ("import tensorflow as tf\nif tf_version == 2:\n  pass\nelse:\n  tf.Session()", None),
        ("import tensorflow as tf\nif tf.__version__ < 1:\n  exit()\ntf.Session()", "2.0"),
        ("try:\n  from keras.engine import Layer\nexcept ImportError:\n  pass", None),
        ("import tensorflow as tf\ntry:\n  tf.Session()\nfinally:\n  pass", "2.0"),
        ("import tensorflow\nimport other as tf\ntf.Session()", None),
        ("import tensorflow as tf\ntf.subtract(1, 2); self.tf.Session", None),
    ],
)
def test_code_is_dated_by_the_names_that_it_really_uses(folder, source, gone_in):
    Path("code.py").write_text(source)
    assert (
        next((str(clue.gone_in) for clue in clues(Path(), Path(), frameworks.default())), None)
        == gone_in
    )


def test_notebooks_are_read_and_environments_are_not(folder):
    cells = [
        {"cell_type": "markdown", "source": ["tf.sub"]},
        {"cell_type": "code", "source": ["%matplotlib inline\n", "import tensorflow as tf"]},
        {"cell_type": "code", "source": "x = 1\ntf.Session()"},
    ]
    Path("a.ipynb").write_text(json.dumps({"cells": cells}))
    Path("broken.ipynb").write_text("tensorflow {")
    Path("env").mkdir()
    Path("env/pyvenv.cfg").touch()
    Path("env/old.py").write_text("import tensorflow as tf\ntf.sub")
    assert [clue.origin for clue in clues(Path(), Path(), frameworks.default())] == [
        "a.ipynb:cell 3, line 2"
    ]


def test_the_code_decides_only_where_the_request_is_silent(world, user):
    world.tensorflow("1.15.5", pythons=["3.7"])
    world.tensorflow("2.10.1")
    Path("model.py").write_text("import tensorflow as tf\n\ntf.placeholder(tf.float32)\n")
    result = user("lock", "tensorflow>=1.11", "--platform", "linux-64")
    assert "model.py:3 uses tf.placeholder" in result.err
    assert "1.15.5" in result.out
    for words in (["tensorflow==2.10.1"], ["tensorflow>=2"], ["--python", "3.10"]):
        assert user.lock(*words).stack.tensorflow == "2.10.1"
