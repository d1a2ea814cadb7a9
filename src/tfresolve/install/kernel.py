"""Telling Jupyter about an environment."""

import json
import re
from pathlib import Path

from tfresolve.files import write_atomically
from tfresolve.install.environment import Environment
from tfresolve.lock.model import Lock


def register(lock: Lock, environment: Environment, project: str, jupyter_data: Path) -> str:
    """Returns the name that Jupyter shows. The bare Python will do: it finds its CUDA by itself."""
    title = f"{project} ({lock.name}, TensorFlow {lock.stack.tensorflow})"
    spec = {
        "argv": [str(environment.python), "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": title,
        "language": "python",
        "env": {"PYTHONNOUSERSITE": "1"},
    }
    name = re.sub(r"[^a-z0-9._]+", "-", f"{project}-{lock.name}".lower()).strip("-.") or "tfresolve"
    write_atomically(
        jupyter_data / "kernels" / name / "kernel.json", json.dumps(spec, indent=2).encode()
    )
    return title
