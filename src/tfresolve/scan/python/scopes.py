"""Python's rules for which assignment a name refers to."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tree_sitter import Node

from tfresolve.scan.python.module import DottedName

Branch = tuple[tuple[int, int], ...]
"""The statements around a place that may not run it, each with the number of the arm taken."""

_MOST_BINDINGS = 16  # Generated code can assign one name in thousands of branches.


class Binding(NamedTuple):
    """One assignment to a name."""

    targets: tuple[DottedName, ...] = ()
    """What it stands for, if it is an import or an alias."""
    branch: Branch = ()
    value: Node | None = None
    is_guard: bool = False
    """Its value tells of the environment, as that of `HAS_CV2` or `IS_TF2` does."""


@dataclass
class Scope:
    kind: Literal["module", "class", "function", "comprehension"]
    parent: "Scope | None" = None
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    declared: "dict[str, Scope]" = field(default_factory=dict)
    """The scope of each name that `global` or `nonlocal` declares."""

    def bind(self, name: str, binding: Binding) -> None:
        self.declared.get(name, self).bindings.setdefault(name, []).append(binding)

    def find(self, name: str) -> "Scope | None":
        """Return the scope that has bound `name` so far. Nested scopes can't see a class's."""
        scope: Scope | None = self.declared.get(name, self)
        while scope:
            if name in scope.bindings and (scope is self or scope.kind != "class"):
                return scope
            scope = scope.parent
        return None

    def reaching(self, name: str, branch: Branch) -> list[Binding]:
        """Return this scope's bindings of `name` that can be in force at `branch`, last first."""
        found = []
        arms = dict(branch)
        for binding in reversed(self.bindings[name][-_MOST_BINDINGS:]):
            if all(arms.get(statement, arm) == arm for statement, arm in binding.branch):
                found.append(binding)
                if binding.branch == branch[: len(binding.branch)]:
                    break
        return found

    def lookup(self, name: str, branch: Branch) -> list[Binding]:
        scope = self.find(name)
        return scope.reaching(name, branch) if scope else []


def targets_of(bindings: list[Binding]) -> tuple[DottedName, ...]:
    """Return what a name stands for. Where it has several meanings, none of them is certain."""
    if len(bindings) == 1:
        return bindings[0].targets
    targets = {t.parts: t for binding in bindings for t in binding.targets}
    is_certain = len(targets) == 1 and all(binding.targets for binding in bindings)
    return tuple(t.extended((), not is_certain) for t in targets.values())[:_MOST_BINDINGS]
