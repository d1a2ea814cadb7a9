"""The limits that hold for pip packages without asking for them.

They come from the request and from `constraints/`. The user's pins and overrides beat some.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from packaging.version import Version

from tfresolve.knowledge import aliases, bounds, compat_v1
from tfresolve.knowledge.frameworks import Framework
from tfresolve.model.target import Target
from tfresolve.model.versions import is_pin, overlap
from tfresolve.resolve.dependencies import Dependency, FromBound
from tfresolve.resolve.requirements import TargetRequirements

_Limit = tuple[Dependency, bounds.Bound]


class Constraints:
    """Those for one release of the framework on one target; with no release, those for any.

    `unpaired` names the companions that a pin takes out of step with the framework.
    """

    def __init__(
        self,
        requirements: TargetRequirements,
        target: Target,
        framework: Framework,
        release: Version | None = None,
        unpaired: Collection[str] = (),
    ) -> None:
        self.framework = framework
        self.local_projects = requirements.local_projects
        self._requirements = requirements
        self._target = target
        self._unpaired = unpaired
        self._providers = {v: d.name for d in requirements.pip for v in aliases.variants_of(d.name)}
        self._by_name: dict[str, list[Dependency]] = {}
        self._for_gpu: dict[str, Mapping[Version, Sequence[Dependency]]] = {}
        in_force = self._bounds_in_force(framework.name, release) if release else ()
        known = (limit for limit, _ in in_force)
        for limit in (*requirements.constraints, *known, *requirements.overrides.values()):
            self._by_name.setdefault(limit.name, []).append(self.overridden(limit))

    def __iter__(self) -> Iterator[Dependency]:
        return (limit for limits in self._by_name.values() for limit in limits)

    def on(self, name: str) -> list[Dependency]:
        return self._by_name.get(name, [])

    def add_framework(
        self, limit: Dependency, for_gpu: Mapping[Version, Sequence[Dependency]]
    ) -> None:
        """Limit a further framework's releases, and say what each needs in order to use the GPU."""
        self._by_name.setdefault(limit.name, []).append(limit)
        self._for_gpu[limit.name] = for_gpu

    def added_by(self, name: str, version: Version) -> list[Dependency]:
        """Return the bounds that join a release's own dependencies."""

        def is_dependency(bound: bounds.Bound) -> bool:
            if bound.is_on_companion:
                return bound.adds and name in self._requirements.frameworks
            return bound.adds or name != self.framework.name

        in_force = self._bounds_in_force(name, version)
        added = [limit for limit, bound in in_force if is_dependency(bound)]
        return [*added, *self._for_gpu.get(name, {}).get(version, ())]

    def provider_of(self, name: str) -> str:
        """Return the distribution that stands for all those which install the same module."""
        return self._providers.get(name, name)

    def overridden(self, dependency: Dependency) -> Dependency:
        """Return a dependency with its provider's name, and with the user's override if any."""
        if (provider := self.provider_of(dependency.name)) != dependency.name:
            dependency = replace(dependency, name=provider, written=dependency.text)
        if override := self._requirements.overrides.get(dependency.name):
            return replace(override, extras=dependency.extras, parent=dependency.parent)
        return dependency

    def merge_variants(self, from_pip: Collection[str], from_conda: Collection[str]) -> bool:
        """If two of these install one module, let one stand for both from now on, and say so."""
        for family in map(aliases.variants_of, from_pip):
            present = [name for name in family if name in from_pip or name in from_conda]
            if len(present) > 1:
                provider = next((n for n in present if n in from_conda), aliases.fullest(present))
                merged = self._providers | dict.fromkeys(family, provider)
                if merged != self._providers:
                    self._providers = merged
                    return True
        return False

    def broken_by(self, versions: Mapping[str, Version]) -> Iterator[Dependency]:
        """Yield each bound that these versions break, because a pin or an override beat it."""
        for name, version in versions.items():
            for limit, _ in self._bounds(name, version):
                is_unused = limit.is_pairing and name not in self._requirements.frameworks
                if (
                    limit.name in versions
                    and not is_unused
                    and not limit.allows(versions[limit.name])
                ):
                    yield limit

    def _bounds_in_force(self, name: str, version: Version) -> Iterator[_Limit]:
        for limit, bound in self._bounds(name, version):
            asked = self._requirements.on_package(limit.name)
            pins = [own.specifier for own in asked if is_pin(own.specifier)]
            is_beaten = bound.breaks == "feature" and pins and not overlap(limit.specifier, *pins)
            if not is_beaten and not (limit.is_pairing and limit.name in self._unpaired):
                yield limit, bound

    def _bounds(self, name: str, version: Version) -> Iterator[_Limit]:
        is_stand_in = self._requirements.has_standalone_keras and name == self.framework.name
        for bound in bounds.bounds_of(name, version):
            is_void = is_stand_in and bound.need.name == compat_v1.keras().name
            if self._target.holds(bound.need.marker) and not is_void:
                yield Dependency.of(bound.need, FromBound(name, version, bound), name), bound
