"""A limit on a package together with who sets it, and the obstacle that clashing limits make."""

from collections.abc import Iterable
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfresolve.errors import NoSolution
from tfresolve.model.request import Spec
from tfresolve.model.versions import ANY, spelled

TENSORFLOW = "tensorflow"
"""Inside the resolver, every distribution of TensorFlow has this name."""

Knob = Spec | str
"""What the user could change: a spec, or the name of an option's field in `Request`."""


@dataclass(frozen=True)
class Need:
    name: str
    specifier: SpecifierSet = ANY
    extras: frozenset[str] = frozenset()
    who: str = ""
    """The start of a sentence about it: "you ask for", "keras 2.4.0 needs"."""
    parent: str = ""
    """The package that has this need, if one does."""
    knob: Knob | None = None
    wording: str = ""
    """As the user wrote it."""
    because: str = ""
    """For a bound: what happens beyond it."""
    soft: bool = False
    """Whether it gives way to the user's pin once no stack satisfies both."""

    @property
    def text(self) -> str:
        extras = f"[{','.join(sorted(self.extras))}]" if self.extras else ""
        return self.wording or f"{self.name}{extras}{spelled(self.specifier)}"

    def __str__(self) -> str:
        remark = self.knob.origin if isinstance(self.knob, Spec) else self.because
        return f"{self.who} {self.text}" + (f" ({remark})" if remark else "")


def need_of(requirement: Requirement, who: str, parent: str = "") -> Need:
    extras = frozenset(map(canonicalize_name, requirement.extras))
    return Need(canonicalize_name(requirement.name), requirement.specifier, extras, who, parent)


def knobs_of(needs: Iterable[Need]) -> list[Knob]:
    return [need.knob for need in needs if need.knob]


@dataclass(frozen=True)
class CondaNeed:
    text: str
    why: str
    """A sentence for refusals."""
    knob: Knob | None = None


class Obstacle(NoSolution):
    """Why one stack is out. It becomes the refusal if all of them are."""

    def __init__(
        self,
        message: str,
        details: Iterable[str] = (),
        *,
        knobs: Iterable[Knob] = (),
        hint: str = "",
        soft: bool = False,
    ) -> None:
        super().__init__(message, details=dict.fromkeys(details), hint=hint)
        self.knobs = tuple(dict.fromkeys(knobs))
        self.soft = soft
        self.package = ""
        """The one that no version fits, if that is the trouble."""
        self.proven = True
        """False where the solver gave up before it had tried everything."""


class CondaObstacle(Obstacle):
    """One on conda's side, which PyPI's packages might get round."""
