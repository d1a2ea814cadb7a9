"""The limits that come from `constraints/`, and how they meet the user's pins and overrides."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import bounds, cleanup
from tfresolve.model.target import Target
from tfresolve.model.versions import is_pin, overlap
from tfresolve.resolve.needs import TENSORFLOW, Need, need_of
from tfresolve.resolve.wishes import Wishes

NOTHING = SpecifierSet("<0.dev0")


class Limits:
    """For one TensorFlow release on one target. With None, what holds for any release.

    `unpaired` are the companions that a pin takes out of step with TensorFlow.
    """

    def __init__(
        self,
        wishes: Wishes,
        target: Target,
        tensorflow: Version | None,
        unpaired: Collection[str] = (),
    ) -> None:
        self._wishes = wishes
        self._target = target
        self._tensorflow = tensorflow
        self._unpaired = unpaired
        self.providers: dict[str, str] = {}
        """For distributions that write the same module: the one that stands for each."""
        for need in wishes.pip:
            self.providers |= dict.fromkeys(cleanup.family_of(need.name), need.name)
        self._standing: dict[str, list[Need]] = {}
        known = [*self._kept(TENSORFLOW, tensorflow)] if tensorflow else []
        for need in (*wishes.limits, *known, *wishes.overrides.values()):
            self._standing.setdefault(need.name, []).append(self.overridden(need))

    def on(self, name: str) -> list[Need]:
        """What holds for a package whether or not anything needs it."""
        return self._standing.get(name, [])

    def is_paired(self, name: str) -> bool:
        return any(need.soft for need in self.on(name))

    def standing(self) -> list[Need]:
        return [need for needs in self._standing.values() for need in needs]

    def added_by(self, name: str, version: Version) -> list[Need]:
        """The bounds that join a release's own dependencies."""
        if name != TENSORFLOW:
            return list(self._kept(name, version))
        forgotten = {bound.need.name for bound in bounds.bounds_of(name, version) if bound.adds}
        return [need for need in self._kept(name, version) if need.name in forgotten]

    def overridden(self, need: Need) -> Need:
        if (provider := self.providers.get(need.name, need.name)) != need.name:
            need = replace(need, name=provider, wording=need.text)
        override = self._wishes.overrides.get(need.name)
        return replace(override, extras=need.extras, parent=need.parent) if override else need

    def broken_in(self, versions: Mapping[str, Version]) -> Iterator[str]:
        """A warning for each bound that a pin or an override has beaten."""
        for name, version in versions.items():
            for need, _ in self._known(name, version):
                locked = versions.get(need.name)
                if locked and not need.specifier.contains(locked, prereleases=True):
                    yield f"{need.name} {locked} is locked, though {need}"

    def _kept(self, name: str, version: Version) -> Iterator[Need]:
        asked = (*self._wishes.pip, *self._wishes.limits)
        for need, breaks in self._known(name, version):
            pins = [a.specifier for a in asked if a.name == need.name and is_pin(a.specifier)]
            beaten = breaks == "feature" and pins and not overlap(need.specifier, *pins)
            if not beaten and not (breaks == "pairing" and need.name in self._unpaired):
                yield need

    def _known(self, name: str, version: Version) -> Iterator[tuple[Need, str]]:
        who = f"{name} {version} works only with"
        for bound in bounds.bounds_of(name, version):
            if self._target.holds(bound.need.marker):
                need = need_of(bound.need, who, name)
                yield replace(need, because=f"otherwise: {bound.symptom}"), bound.breaks
        for companion in bounds.companions_of(version) if name == TENSORFLOW else ():
            if companion.ceiling:
                need = Need(companion.name, companion.ceiling, who=who, parent=name)
                yield replace(need, because="a later one fails at import"), "import"
            yield _paired(companion, version), "pairing"


def _paired(companion: bounds.Companion, tensorflow: Version) -> Need:
    who = f"{TENSORFLOW} {tensorflow} goes with"
    need = Need(companion.name, NOTHING, who=who, parent=TENSORFLOW, soft=True)
    if companion.paired is None:
        return replace(need, wording=f"no release of {companion.name}")
    return replace(need, specifier=companion.paired)
