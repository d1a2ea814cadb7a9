"""The errors that the user should read about, each with its exit code."""

from collections.abc import Iterable


class Error(Exception):
    """What failed, the facts behind it, and the next step."""

    exit_code = 1

    def __init__(self, message: str, *, details: Iterable[str] = (), hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.details = tuple(details)
        self.hint = hint

    def __str__(self) -> str:
        hint = [f"hint: {self.hint}"] if self.hint else []
        return "\n".join([self.message, *(f"  {line}" for line in self.details), *hint])


class NoSolution(Error):
    """No environment fits the request."""

    hint_names_option = False
    """Whether the hint asks for an option that only `lock` has."""


class InstallError(Error):
    """The files arrived, but no environment could be made of them."""


class BuildError(InstallError):
    """The sdist of `package` can't be built."""

    package = ""


class InputError(Error):
    """Bad usage, or a file that can't be read."""

    exit_code = 2


class SourceError(Error):
    """An index or channel can't be reached, or sends the wrong thing."""

    exit_code = 3
