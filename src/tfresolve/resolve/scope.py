"""One request with its sources, and what is worth keeping from one stack to the next."""

from packaging.version import Version

from tfresolve.memo import Memo
from tfresolve.model.request import Request
from tfresolve.model.target import PLATFORMS, Platform, Target
from tfresolve.resolve.conda_solver import CondaSolver
from tfresolve.resolve.finder import Finder
from tfresolve.resolve.kept import NOTHING_KEPT, Kept
from tfresolve.resolve.wishes import Wishes, sample_targets, wants_gpu, wishes_for
from tfresolve.sources.gateway import Sources


class Scope:
    def __init__(self, request: Request, sources: Sources, kept: Kept = NOTHING_KEPT) -> None:
        self.request = request
        self.sources = sources
        self.kept = kept
        self.gpu = wants_gpu(request)
        self.platforms = [PLATFORMS[name] for name in request.platforms]
        self.conda = CondaSolver(sources.channels, kept)
        self.wishes: Memo[Target, Wishes] = Memo(lambda target: wishes_for(request, target))
        self.finder: Memo[Target, Finder] = Memo(
            lambda t: Finder(sources, t, request.as_of, kept.pip(t.platform.name))
        )

    def asking(self, request: Request) -> "Scope":
        """The same, for a variant of the request."""
        return Scope(request, self.sources, self.kept)

    def target(self, platform: Platform, python: Version) -> Target:
        return Target(platform, python, self.request.hardware.glibc if platform.linux else "")

    def sample_targets(self) -> list[Target]:
        return sample_targets(self.request)
