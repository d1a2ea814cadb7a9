"""One request with its sources, and the caches that outlast a change to the request."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from packaging.version import Version

from tfresolve.knowledge import frameworks
from tfresolve.knowledge.frameworks import Framework
from tfresolve.memo import Memo
from tfresolve.model.request import Request
from tfresolve.model.target import PLATFORMS, Platform, Target
from tfresolve.resolve import requirements
from tfresolve.resolve.conda.solver import CondaSolver
from tfresolve.resolve.pip.finder import Finder
from tfresolve.resolve.previous import NO_PREVIOUS_LOCKS, PreviousLocks
from tfresolve.resolve.requirements import TargetRequirements, requirements_for
from tfresolve.sources.gateway import Sources


@dataclass(frozen=True)
class Context:
    request: Request
    sources: Sources
    previous: PreviousLocks
    framework: Framework
    conda: CondaSolver
    _finders: Memo[tuple[Target, str], Finder]

    @classmethod
    def start(
        cls, request: Request, sources: Sources, previous: PreviousLocks = NO_PREVIOUS_LOCKS
    ) -> "Context":
        def finder(key: tuple[Target, str]) -> Finder:
            target, as_of = key
            return Finder(sources, target, as_of, previous.pip(target.platform.name))

        framework = frameworks.default()
        conda = CondaSolver(sources.channels, previous, framework)
        return cls(request, sources, previous, framework, conda, Memo(finder))

    def with_request(self, request: Request) -> "Context":
        """Return the context for a variant of the request. It shares this one's caches."""
        return replace(self, request=request)

    @cached_property
    def gpu(self) -> bool:
        return requirements.wants_gpu(self.request)

    @cached_property
    def requirements(self) -> Memo[Target, TargetRequirements]:
        return Memo(partial(requirements_for, self.request))

    @cached_property
    def sample_requirements(self) -> list[TargetRequirements]:
        """The requirements for each platform, and each Python that a marker may single out."""
        return list(map(self.requirements, requirements.sample_targets(self.request)))

    @property
    def platforms(self) -> list[Platform]:
        return [PLATFORMS[name] for name in self.request.platforms]

    def finder(self, target: Target) -> Finder:
        return self._finders((target, self.request.as_of))

    def target(self, platform: Platform, python: Version) -> Target:
        return Target(platform, python, self.request.hardware.glibc if platform.linux else "")
