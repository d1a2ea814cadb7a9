"""The CUDA and cuDNN that are installed on a machine, outside any environment."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# libcudart.so.11.8.89 and libcudnn.so.8.9.7; on Windows cudart64_110.dll and cudnn64_8.dll.
_LIBRARY = re.compile(r"(?:lib)?(cudart|cudnn)(?:\.so\.([\d.]+)|64_(\d+)\.dll)")


@dataclass(frozen=True)
class Toolkit:
    product: str
    version: str
    folder: str


def toolkits_in(folders: Iterable[str]) -> list[Toolkit]:
    found: dict[Path, Toolkit] = {}
    for folder in folders:
        for path in sorted(Path(folder).glob("*cud[an][rn]*")):
            real = path.resolve()
            if match := _LIBRARY.fullmatch(real.name):
                product = "CUDA" if match[1] == "cudart" else "cuDNN"
                version = match[2] or _windows_version(product, match[3], real)
                found.setdefault(real, Toolkit(product, version, str(real.parent)))
    return list(found.values())


def _windows_version(product: str, digits: str, path: Path) -> str:
    """From 11.1 the file's name stays the same, and only the toolkit's folder tells."""
    if product == "cuDNN":
        return digits
    folder = re.fullmatch(r"v(\d+\.\d+)", path.parents[1].name)
    has_minor = len(digits) == 3 or digits[0] in "789"
    return folder[1] if folder else f"{digits[:-1]}.{digits[-1]}" if has_minor else digits
