"""Which conda package is which PyPI distribution."""

from functools import cache

from tfresolve.knowledge.tables import table


@cache
def _conda_to_pypi() -> dict[str, str]:
    names = table("names")
    return {name: name for name in names["same"]["names"]} | dict(names["different"]["names"])


def pypi_name(conda_name: str) -> str | None:
    """The distribution that a conda package installs, if the table knows it."""
    return _conda_to_pypi().get(conda_name)


def requested_pypi_name(conda_name: str) -> str | None:
    """Like `pypi_name`, and sees through metapackages such as `matplotlib`."""
    metapackages: dict[str, str] = table("names")["metapackages"]["names"]
    return pypi_name(metapackages.get(conda_name, conda_name))


def conda_names(distribution: str) -> list[str]:
    return [conda for conda, pypi in _conda_to_pypi().items() if pypi == distribution]
