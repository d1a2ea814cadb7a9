"""Says where CUDA's files lie in a conda prefix, in NVIDIA's wheels and on a system."""

from typing import NamedTuple

from tfresolve.knowledge import tables


class LibraryFolders(NamedTuple):
    conda: str
    wheel: str
    system: tuple[str, ...]


class CudaLayout(NamedTuple):
    source: str
    optional_libraries: tuple[str, ...]
    wheels_folder: str
    compiler_wheel: str
    compiler_folder: str
    libdevice_folder: str
    libdevice_files: str
    libdevice_misplaced_by: str
    toolkit_variables: tuple[str, ...]
    toolkit_variable_prefix: str
    system_toolkits: tuple[str, ...]
    system_libraries: tuple[str, ...]
    driver_in_container: str
    linux: LibraryFolders
    windows: LibraryFolders


def cuda_layout() -> CudaLayout:
    return tables.read(CudaLayout, "cuda_layout")
