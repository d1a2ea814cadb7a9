import json

import pytest

pytestmark = pytest.mark.real

CLIENT = """
import sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(kernel_name=sys.argv[1])
client.execute_interactive("import tensorflow; print(tensorflow.__version__)", timeout=300)
manager.shutdown_kernel(now=True)
"""


@pytest.mark.parametrize(
    ("release", "python"),
    [
        ("1.0.1", "3.5"),
        pytest.param("2.4.4", "3.8", marks=pytest.mark.long),
        pytest.param("2.22.0", "3.14", marks=pytest.mark.long),
    ],
)
def test_a_cell_runs_through_the_registered_kernel(project, release, python):
    project.lock(f"tensorflow=={release}", "--python", python, "--jupyter", "--name", "paper")
    project.variables |= {
        "JUPYTER_DATA_DIR": str(project.folder / "jupyter"),
        "HOME": str(project.folder),
    }
    title = json.loads(project.tfresolve("install", "--prefix=env", "--json"))["kernel"]
    (kernel,) = (project.folder / "jupyter/kernels").iterdir()
    assert title.startswith(f"{project.folder.name} (paper")

    def inside(*command):
        return project.tfresolve("run", "--prefix=env", "--", *command)

    assert release in inside("python", "-c", CLIENT, kernel.name).split()
    assert inside("jupyter", "notebook", "--version")[0].isdigit()
