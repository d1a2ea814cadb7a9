from pathlib import Path


def files_under(folder="lockfiles"):
    """To compare before and after."""
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
