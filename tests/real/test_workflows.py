import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.real


def test_actionlint_accepts_inits_workflow_and_our_own(project, peers):
    project.call(sys.executable, "-m", "tfresolve", "init")
    folders = (project.folder, Path(__file__).parents[2])
    workflows = [path for folder in folders for path in folder.glob(".github/workflows/*.yml")]
    assert len(workflows) == 3
    assert project.call(peers / "actionlint", *workflows) == ""
