"""Make a draft of the request from the evidence and a recipe."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from tfresolve.knowledge.frameworks import Framework
from tfresolve.memo import Memo
from tfresolve.model.versions import overlap
from tfresolve.progress import Progress
from tfresolve.resolve.dependencies import PYTHON
from tfresolve.revive.dating import dated
from tfresolve.revive.draft import Draft
from tfresolve.revive.era.framework import Era, FrameworkChooser, PlainChooser
from tfresolve.revive.era.own_index import with_own_index
from tfresolve.revive.era.python import PythonChooser
from tfresolve.revive.era.stand_in import StandIn, stand_in_for
from tfresolve.revive.evidence.date import written_on
from tfresolve.revive.evidence.gathered import Evidence
from tfresolve.revive.evidence.leading import is_idle, leading_framework
from tfresolve.revive.evidence.needs import needs_of
from tfresolve.revive.evidence.system import system_packages
from tfresolve.revive.recipe import Claim, Claims, Day, Package, Rank, Recipe


class Drafter:
    """Drafts for any recipe. One that brings in a framework may change which one leads."""

    def __init__(self, evidence: Evidence, progress: Progress) -> None:
        self.evidence = evidence
        self._led_by = Memo(partial(_DrafterFor, evidence, progress))

    def draft(self, recipe: Recipe) -> Draft:
        return self._led_by(leading_framework(self.evidence, recipe.packages)).draft(recipe)


@dataclass(frozen=True)
class _DrafterFor:
    evidence: Evidence
    progress: Progress
    leading: Framework | None

    def draft(self, recipe: Recipe) -> Draft:
        stand_in = self._stand_in
        era = self._era(recipe, stand_in.chooser if stand_in else self._chooser)
        of_era = era.wider if recipe.undated_because else era.claims
        claims = [*of_era, *self._claims(recipe)]
        names = [PYTHON, self.leading.name] if self.leading else [PYTHON]
        packages = {name: Package(name, name, Rank.ERA, "") for name in names}
        packages |= {name: p for name, p in self._packages(recipe).items() if name not in names}
        needs = list(needs_of(self.evidence, packages, Claims(claims), bool(stand_in)))
        for package, specifier in needs:
            if package.name not in recipe.dropped_packages:
                packages.setdefault(package.name, package)
            if specifier:
                claims.append(Claim(package.name, specifier, Rank.CODE, package.reason))
        for claim, beside in self.evidence.claims_of_native_code():
            if (
                beside
                and beside.name in packages
                and overlap(Claims(claims).range_of(beside.name), beside.specifier)
            ):
                claims.append(claim)
        idle = self.leading.name if self.leading and is_idle(self.evidence, self.leading) else ""
        draft = Draft(recipe, era, packages, recipe.remaining(claims), stand_in, idle)
        draft = (
            draft
            if recipe.undated_because
            else dated(draft, recipe.written or self._written, self.evidence)
        )
        for package in system_packages(self.evidence, draft.day.date if draft.day else None):
            other = packages.get(package.name)
            is_pypis = other and other.manager == "pip" and other.rank <= package.rank
            if package.name not in recipe.dropped_packages and (not other or is_pypis):
                packages[package.name] = package
        return replace(draft, packages=packages)

    def _packages(self, recipe: Recipe) -> dict[str, Package]:
        wanted = {**self.evidence.packages, **recipe.packages}
        kept = {name: p for name, p in wanted.items() if name not in recipe.dropped_packages}
        return {**kept, **self.evidence.asked.packages}

    def _claims(self, recipe: Recipe) -> Claims:
        return recipe.remaining([*recipe.claims, *self._claims_of_evidence])

    def _era(self, recipe: Recipe, chooser: FrameworkChooser | PlainChooser) -> Era:
        as_of = self.evidence.asked.as_of
        day = Day(as_of, "") if as_of else recipe.written or self._written
        return chooser.choose(self._claims(recipe), self._packages(recipe), day)

    @cached_property
    def _claims_of_evidence(self) -> list[Claim]:
        return self.evidence.claims_beside(self.leading)

    @cached_property
    def _written(self) -> Day | None:
        return written_on(self.evidence, self.leading)

    @cached_property
    def _chooser(self) -> FrameworkChooser | PlainChooser:
        evidence, leading = self.evidence, self.leading
        files, releases = evidence.repository.files, evidence.releases
        pythons = releases.on_the_cpu(leading)
        if not leading:
            return PlainChooser(PythonChooser(files, *pythons.values()))
        needs_gpu = evidence.request.gpu and not is_idle(evidence, leading)
        on_gpu = releases.on_the_gpu(leading) if needs_gpu else None
        chooser = FrameworkChooser(leading, files, releases, pythons, on_gpu)
        return with_own_index(chooser, evidence, self.progress)

    @cached_property
    def _stand_in(self) -> StandIn | None:
        if isinstance(self._chooser, PlainChooser):
            return None
        era_of = partial(self._era, Recipe())
        return stand_in_for(self._chooser, era_of, self.evidence, self.progress)
