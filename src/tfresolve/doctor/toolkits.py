"""Finds the CUDA and cuDNN that are installed on this machine, outside any environment."""

import re
from dataclasses import dataclass
from pathlib import Path

from tfresolve.knowledge.cuda_layout import cuda_layout
from tfresolve.payload import find_cuda
from tfresolve.records import to_table

# libcudart.so.11.8.89 and libcudnn.so.8.9.7; on Windows cudart64_110.dll and cudnn64_8.dll.
_LIBRARY = re.compile(r"(?:lib)?(cudart|cudnn)(?:\.so\.([\d.]+)|64_(\d+)\.dll)")


@dataclass(frozen=True)
class SystemToolkit:
    product: str
    version: str
    folder: str


def system_toolkits() -> list[SystemToolkit]:
    found: dict[Path, SystemToolkit] = {}
    for folder in find_cuda.system_folders(to_table(cuda_layout())):
        for path in sorted(Path(folder).glob("*cud[an][rn]*")):
            real = path.resolve()
            if match := _LIBRARY.fullmatch(real.name):
                product = "CUDA" if match[1] == "cudart" else "cuDNN"
                version = match[2] or _windows_version(product, match[3], real)
                found.setdefault(real, SystemToolkit(product, version, str(real.parent)))
    return list(found.values())


def _windows_version(product: str, digits: str, path: Path) -> str:
    """Return a DLL's version. From CUDA 11.1 only the toolkit's folder has the minor version."""
    if product == "cuDNN":
        return digits
    folder = re.fullmatch(r"v(\d+\.\d+)", path.parents[1].name)
    has_minor = len(digits) == 3 or digits[0] in "789"
    return folder[1] if folder else f"{digits[:-1]}.{digits[-1]}" if has_minor else digits
