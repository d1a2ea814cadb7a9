"""Which of the versions that fit come first, where it isn't simply the newest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from packaging.version import Version


@dataclass(frozen=True)
class Preferences:
    proven: Mapping[str, frozenset[Version]] = field(default_factory=dict)
    """Seen to work with this TensorFlow."""
    kept: Mapping[str, Version] = field(default_factory=dict)
    """In the earlier lock. They come before all others."""
    freed: frozenset[str] = frozenset()
    """Those that the user wants at their newest."""

    def ordered(self, name: str, newest_first: Sequence[Version]) -> list[Version]:
        """The proven ones, then older ones, and then the least step beyond what is proven."""
        proven = self.proven.get(name)
        if not proven:
            return list(newest_first)
        newest = max(proven)
        older = [v for v in newest_first if v < newest and v not in proven]
        newer = [v for v in newest_first if v > newest]
        versions = [v for v in newest_first if v in proven] + older + newer[::-1]
        return sorted(versions, key=lambda v: v.is_prerelease and v not in proven)

    def ceilings(self) -> dict[str, Version]:
        """For conda, whose solver takes limits and no ranking."""
        return {
            name: max(*versions, self.kept.get(name, min(versions)))
            for name, versions in self.proven.items()
        }


NO_PREFERENCES = Preferences()
