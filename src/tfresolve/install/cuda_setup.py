"""Installs the files that let a GPU environment find its CUDA with nothing set by hand."""

import json
import shutil
from pathlib import Path

from packaging.version import Version

from tfresolve.files import write_atomically
from tfresolve.install.environment import Environment
from tfresolve.install.interpreter import PAYLOAD
from tfresolve.knowledge.cuda_layout import cuda_layout
from tfresolve.lock.model import Cuda
from tfresolve.records import to_table

MODULE = "_tfresolve_cuda"


def apply(cuda: Cuda | None, module: str, environment: Environment) -> None:
    """Make the environment load CUDA when `module` is imported. With no CUDA, undo that."""
    site = environment.site_packages
    if cuda is None:
        for path in site.glob(f"{MODULE}.*"):
            path.unlink()
        return
    settings = {  # Read as a Python literal, so no booleans and no None.
        "module": module,
        "layout": to_table(cuda_layout()),
        "supplier": cuda.supplier,
        "libraries": cuda.libraries,
        "cuda": Version(cuda.version).release[:2],
        "cudnn": Version(cuda.cudnn).release[:2],
    }
    source = (PAYLOAD / "find_cuda.py").read_text(encoding="ascii")
    source += f"\nSETTINGS.update({json.dumps(settings)})\n"
    write_atomically(site / f"{MODULE}.py", source.encode())
    write_atomically(site / f"{MODULE}.pth", f"import {MODULE}; {MODULE}.watch()\n".encode())
    _copy_libdevice(environment.prefix)


def _copy_libdevice(prefix: Path) -> None:
    """Copy libdevice to where XLA looks for it, if conda left it among the libraries."""
    layout = cuda_layout()
    destination = prefix / layout.libdevice_folder
    for folder in (layout.linux.conda, layout.windows.conda):
        for libdevice in (prefix / folder).glob(layout.libdevice_files):
            destination.mkdir(parents=True, exist_ok=True)
            (destination / libdevice.name).unlink(missing_ok=True)
            shutil.copyfile(libdevice, destination / libdevice.name)
