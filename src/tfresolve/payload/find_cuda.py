"""Lets TensorFlow find its CUDA, however Python was started.

tfresolve puts this file in site-packages with a .pth file that imports it. It does nothing until
TensorFlow is imported. Then it loads each library by its full path, after which the loader finds
it by name; setting LD_LIBRARY_PATH would be too late by then.
"""

import os
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

WINDOWS = os.name == "nt"
HERE = os.path.dirname(os.path.abspath(__file__))

# Loaded on demand by TensorFlow or by the other libraries, where the supplier has them.
COMPANIONS = ("libnvJitLink.so.*", "libcublasLt.so.*", "libnvrtc.so.*", "libcupti.so.*")
SYSTEM_ROOTS = (
    "/usr/local/cuda*",
    "/opt/cuda*",
    "/usr/lib/cuda",
    "%ProgramFiles%/NVIDIA GPU Computing Toolkit/CUDA/v*",
    "%ProgramFiles%/NVIDIA/CUDNN/v*",
    "C:/tools/cuda",
)
SYSTEM_FOLDERS = ("/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/local/lib")

_kept = []  # type: list[Any]


def settings():
    # type: () -> Any
    import json

    with open(os.path.join(HERE, "_tfresolve_cuda.json")) as stream:
        return json.load(stream)


def _glob(root, pattern):
    # type: (str, str) -> list[str]
    import glob
    import re

    return sorted(glob.glob(os.path.join(re.sub(r"([*?[])", r"[\1]", root), pattern)))


def _own_folders():
    # type: () -> list[str]
    wheels = _glob(HERE, os.path.join("nvidia", "*", "bin" if WINDOWS else "lib"))
    conda = os.path.join(sys.prefix, *(("Library", "bin") if WINDOWS else ("lib",)))
    return wheels + [conda] if settings()["supplier"] == "pip" else [conda] + wheels


def system_folders():
    # type: () -> list[str]
    import glob

    named = sorted(name for name in os.environ if name.startswith("CUDA_PATH_V"))
    roots = [os.environ.get(n, "") for n in ["CUDA_HOME", "CUDA_PATH", "CUDNN_HOME"] + named]
    listed = [
        folder
        for name in ("LD_LIBRARY_PATH", "PATH")
        for folder in os.environ.get(name, "").split(os.pathsep)
        if os.path.isabs(folder)
    ]
    roots += [os.path.dirname(folder.rstrip("/\\")) for folder in listed]
    for pattern in SYSTEM_ROOTS:
        roots += sorted(glob.glob(os.path.expandvars(pattern)))
    below = ("bin",) if WINDOWS else ("lib64", "lib")
    folders = [os.path.join(root, name) for root in roots if root for name in below]
    return [folder for folder in folders + listed + list(SYSTEM_FOLDERS) if os.path.isdir(folder)]


def _fits(path, least):
    # type: (str, list[int]) -> bool
    """Going by the name that the link leads to, as libcudnn.so.8 does to libcudnn.so.8.1.0."""
    suffix = os.path.basename(os.path.realpath(path)).partition(".so.")[2]
    version = [int(part) for part in suffix.split(".") if part.isdigit()]
    return version[:1] == least[:1] and version[:2] >= least[: len(version)]


def locate():
    # type: () -> dict[str, str]
    """The file for each library that could be found."""
    wanted = settings()
    folders = system_folders() if wanted["supplier"] == "system" else _own_folders()
    found = {}  # type: dict[str, str]
    # The runtime first: of several toolkits, the other libraries should come from the same one.
    for name in sorted(wanted["libraries"], key=lambda name: "cudart" not in name):
        paths = [p for p in (os.path.join(f, name) for f in folders) if os.path.isfile(p)]
        for part, product in (("cudart", "cuda"), ("cudnn", "cudnn")):
            if part in name and wanted["supplier"] == "system":
                paths = [path for path in paths if _fits(path, wanted[product])] or paths
        if paths:
            found[name] = paths[0]
            if "cudart" in name:
                folders.insert(0, os.path.dirname(paths[0]))
    return found


def _load(paths):
    # type: (list[str]) -> None
    """They depend on each other, so go round until no more will load."""
    import ctypes

    while paths:
        failed = []
        for path in paths:
            try:
                _kept.append(ctypes.CDLL(path))
            except OSError:
                failed.append(path)
        paths = failed if len(failed) < len(paths) else []


def _prepend_to_path(folders):
    # type: (list[str]) -> None
    rest = [f for f in os.environ.get("PATH", "").split(os.pathsep) if f not in folders]
    os.environ["PATH"] = os.pathsep.join(folders + rest)


def _point_xla(libraries):
    # type: (list[str]) -> None
    """XLA compiles kernels at run time, with ptxas and libdevice."""
    roots = [os.path.join(HERE, "nvidia", "cuda_nvcc"), sys.prefix]
    roots += [os.path.dirname(os.path.dirname(path)) for path in libraries]
    for root in roots:
        if _glob(root, os.path.join("nvvm", "libdevice", "libdevice*.bc")):
            _prepend_to_path([os.path.join(root, "bin")])
            flags = os.environ.get("XLA_FLAGS", "")
            if "xla_gpu_cuda_data_dir" not in flags:
                quoted = root.replace("\\", "/").replace('"', '\\"')
                os.environ["XLA_FLAGS"] = '--xla_gpu_cuda_data_dir="%s" %s' % (quoted, flags)
            return


def prepare():
    # type: () -> None
    libraries = [str(path) for _, path in sorted(locate().items())]
    folders = sorted(set(map(os.path.dirname, libraries)))
    _point_xla(libraries)
    if settings()["supplier"] != "system":
        folders = _own_folders()
    if WINDOWS:
        _prepend_to_path(folders)
        # From Python 3.8, extension modules no longer search PATH.
        add = getattr(os, "add_dll_directory", None)
        _kept.extend(add(folder) for folder in folders if add and os.path.isdir(folder))
        _load(libraries)
    else:
        companions = [(_glob(f, pattern) or [""])[0] for pattern in COMPANIONS for f in folders]
        _load([path for path in companions if path] + libraries)


class _BeforeTensorFlow(object):
    """An import hook that finds nothing, and only wants to know when."""

    done = False

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> None
        if name == "tensorflow" and not self.done:
            self.done = True
            prepare()

    find_module = find_spec


def watch():
    # type: () -> None
    if not any(isinstance(finder, _BeforeTensorFlow) for finder in sys.meta_path):
        sys.meta_path.insert(0, _BeforeTensorFlow())
