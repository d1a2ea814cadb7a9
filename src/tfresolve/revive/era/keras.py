"""Weigh the releases of standalone Keras, which is chosen together with its framework."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge.api_tables import Release, libraries
from tfresolve.knowledge.dating import weights
from tfresolve.knowledge.eras import eras_of
from tfresolve.knowledge.frameworks import Framework
from tfresolve.model.versions import ANY, minor_of, starting_with
from tfresolve.revive.era import penalties
from tfresolve.revive.era.names import NamesInUse
from tfresolve.revive.era.penalties import Kind, Options, Penalty
from tfresolve.revive.era.python import describe_date
from tfresolve.revive.recipe import Claim, Claims, Day, Rank
from tfresolve.scan.facts import SourceFile

_PER_OLDER_RELEASE = 0.002
"""Of the releases that are older than a pair, the nearest is the likeliest to run."""


@dataclass(frozen=True)
class KerasChooser:
    framework: Framework
    files: Sequence[SourceFile]
    allowed: SpecifierSet = ANY

    @property
    def name(self) -> str:
        return eras_of(self.framework.name).keras

    @cached_property
    def names(self) -> NamesInUse:
        return NamesInUse(self.files, self.name)

    def options(self, claims: Claims, written: Day | None) -> Options:
        own = claims.on(self.name)
        releases = (r for r in self.names.table.releases if r.version in self.allowed)
        return {r.version: list(self._penalties(r, own, written)) for r in releases}

    def beside(self, release: Version, options: Options) -> Options:
        """Return the options beside a release of the framework. No Keras may go with it."""
        paired = self.framework.companions[self.name].paired_with(release)
        if not (fitting := list((paired or ANY).filter(options))):
            return {}
        costs = dict.fromkeys(options, math.inf) | dict.fromkeys(fitting, 0.0)
        runs_older = eras_of(self.framework.name).runs_older_keras
        if runs_older and release in runs_older:
            older = sorted((v for v in options if v < min(fitting)), reverse=True)
            unpaired = weights().costs.unpaired_keras
            costs |= {v: unpaired + _PER_OLDER_RELEASE * n for n, v in enumerate(older)}
        reasons = [f"it goes with {self.framework.title} {minor_of(release)}"]
        return {v: [*options[v], Penalty(Kind.PAIRING, costs[v], reasons)] for v in options}

    def claim(self, options: Options) -> Claim:
        version = penalties.cheapest(options)
        every_patch = next(row.every_patch for row in libraries() if row.distribution == self.name)
        is_exact = every_patch is not None and version in every_patch
        specifier = SpecifierSet(f"=={version}") if is_exact else starting_with(minor_of(version))
        return Claim(self.name, specifier, Rank.ERA, penalties.deciding_reason(options, str))

    def _penalties(
        self, release: Release, claims: Sequence[Claim], written: Day | None
    ) -> Iterator[Penalty]:
        costs = weights().costs
        yield self.names.penalty(release.version)
        yield from penalties.for_a_release(release.version, claims)
        for reason, naming in self._keywords:
            if release.version not in naming:
                yield Penalty(Kind.CODE, costs.keras_keyword, [reason])
        if written:
            cost = costs.keras_per_year * penalties.years_between(release.date, written.date)
            yield Penalty(Kind.DATE, cost, [describe_date(written)])

    @cached_property
    def _keywords(self) -> list[tuple[str, frozenset[Version]]]:
        """The first use of each keyword argument, with the releases whose signature names it."""
        first_uses: dict[tuple[str, str], str] = {}
        for usage in (u for file in self.files if not file.is_tooling for u in file.usages):
            if usage.call and usage.top_level == self.name and not usage.optional:
                for keyword in usage.call.keywords:
                    reason = f"{usage.location} passes {keyword} to {usage.name}"
                    first_uses.setdefault((usage.name, keyword), reason)
        naming = ((why, self.names.table.releases_naming(*key)) for key, why in first_uses.items())
        return [(reason, releases) for reason, releases in naming if releases]
