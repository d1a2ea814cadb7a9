"""The report of `revive --report`, for a repository's authors."""

import pytest

from tfresolve.revive import markdown
from tfresolve.revive.report import Revival, Unresolved


@pytest.mark.parametrize(
    ("file", "line", "cell", "place"),
    [
        ("train.py", 3, 0, "train.py:3"),
        ("demo.ipynb", 3, 7, "demo.ipynb:cell 7, line 3"),
        ("unread.py", 0, 0, "unread.py"),
    ],
)
def test_a_place_is_named_as_in_the_terminal(file, line, cell, place):
    failure = Unresolved("six.gone", file, line, cell, "AttributeError", "")
    text = markdown.render(Revival(False, (), (), (), unresolved=(failure,)))
    assert f"| {place} | six.gone | AttributeError |" in text
