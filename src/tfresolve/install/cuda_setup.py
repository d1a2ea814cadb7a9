"""The few files that let a GPU environment find its CUDA with nothing set by hand."""

import json
import shutil

from packaging.version import Version

from tfresolve.files import write_atomically
from tfresolve.install.environment import Environment
from tfresolve.install.interpreter import PAYLOAD
from tfresolve.lock.model import Cuda

MODULE = "_tfresolve_cuda"


def apply(cuda: Cuda | None, environment: Environment) -> None:
    """With no CUDA, takes away what an earlier lock left."""
    site = environment.site_packages
    if cuda is None:
        for path in site.glob(f"{MODULE}.*"):
            path.unlink()
        return
    settings = {
        "supplier": cuda.supplier,
        "libraries": cuda.libraries,
        "cuda": Version(cuda.version).release[:2],
        "cudnn": Version(cuda.cudnn).release[:2],
    }
    write_atomically(site / f"{MODULE}.json", json.dumps(settings).encode())
    write_atomically(site / f"{MODULE}.py", (PAYLOAD / "find_cuda.py").read_bytes())
    write_atomically(site / f"{MODULE}.pth", f"import {MODULE}; {MODULE}.watch()\n".encode())
    # conda's cudatoolkit keeps libdevice among the libraries, where XLA doesn't look.
    for folder in ("lib", "Library/bin"):
        for libdevice in (environment.prefix / folder).glob("libdevice*.bc"):
            proper = environment.prefix / "nvvm/libdevice"
            proper.mkdir(parents=True, exist_ok=True)
            (proper / libdevice.name).unlink(missing_ok=True)
            shutil.copyfile(libdevice, proper / libdevice.name)
