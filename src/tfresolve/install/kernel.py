"""Registers an environment as a Jupyter kernel."""

import json
import re
from pathlib import Path

from tfresolve.files import write_atomically
from tfresolve.install.environment import Environment
from tfresolve.lock.model import Lock


def register(lock: Lock, environment: Environment, project: str, jupyter_data: Path) -> str:
    """Write the kernel's spec, and return its title. Its Python finds CUDA with no activation."""
    title = f"{project} ({lock.name}, {lock.framework.title} {lock.stack.release})"
    spec = {
        "argv": [str(environment.python), "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": title,
        "language": "python",
        "env": {"PYTHONNOUSERSITE": "1"},
    }
    name = re.sub(r"[^a-z0-9._]+", "-", f"{project}-{lock.name}".lower()).strip("-.") or "tfresolve"
    path = jupyter_data / "kernels" / name / "kernel.json"
    write_atomically(path, json.dumps(spec, indent=2).encode())
    return title
