"""A clash in a few lines: the chain from what the user wrote to the needs that can't both hold."""

from collections.abc import Sequence
from itertools import combinations

from tfresolve.model.versions import has_ceiling, is_exact, is_pin, overlap
from tfresolve.resolve.catalog import Catalog
from tfresolve.resolve.needs import TENSORFLOW, Need, Obstacle, knobs_of
from tfresolve.resolve.pip_solver import Clash


def obstacle_of(clash: Clash, catalog: Catalog, subject: str) -> Obstacle:
    """Told by the first dead end that nothing could meet: it is about the newest releases."""
    ends = clash.dead_ends
    hopeless = (e for e in ends if next(catalog.candidates(e[0].name, e), None) is None)
    needs = next(hopeless, ends[0] if ends else catalog.roots)
    obstacle = unmet(needs, catalog, subject)
    if clash.gave_up:
        obstacle.proven = False
    return obstacle


def unmet(needs: Sequence[Need], catalog: Catalog, subject: str) -> Obstacle:
    name = needs[0].name
    culprits, conclusion = _culprits([*needs, *catalog.limits.on(name)], catalog)
    chain = [link for need in culprits or needs[:1] for link in _chain(need, catalog)]
    if any(need.parent == TENSORFLOW or need.name == TENSORFLOW for need in culprits):
        chain = [*(need for need in catalog.roots if need.name == TENSORFLOW and need.knob), *chain]
    from_knowledge = any(need.because or need.soft for need in culprits)
    pins = [need for need in culprits if need.knob]
    unreadable = any("locking runs no code" in line for line in conclusion)
    wanted = f"{name}{pins[0].specifier}" if pins else name
    obstacle = Obstacle(
        f"no version of {name} fits {subject}",
        [*map(str, chain), *conclusion],
        knobs=knobs_of([*culprits, *chain]),
        hint=f'to lock it all the same, add --override "{wanted}"'
        if from_knowledge
        else "add --allow-build to run it" * unreadable,
        soft=any(need.soft for need in culprits) and any(map(_insists, culprits)),
    )
    obstacle.package = name
    return obstacle


def _insists(need: Need) -> bool:
    """Whether it beats a pairing: the user's pin, or another package's own ceiling."""
    return not need.soft and (has_ceiling if need.parent else is_pin)(need.specifier)


def _culprits(needs: Sequence[Need], catalog: Catalog) -> tuple[list[Need], list[str]]:
    """The fewest needs that show the problem, and a last line where they don't suffice."""
    name = needs[0].name
    for first, second in combinations(needs, 2):
        if not overlap(first.specifier, second.specifier):
            return [first, second], []
    if fixed := catalog.fixed.get(name):
        unmet = [n for n in needs if not n.specifier.contains(fixed.version, prereleases=True)]
        source = "" if name == TENSORFLOW else ", from conda"
        return unmet[:1], [f"but this stack has {name} {fixed.version}{source}"]
    culprits = [need for need in needs if need.specifier]
    for need in reversed(culprits.copy()):
        rest = [other.specifier for other in culprits if other is not need]
        if next(catalog.from_index(name, rest), None) is None:
            culprits.remove(need)
    return culprits, [_why_none(name, culprits, catalog)]


def _why_none(name: str, needs: Sequence[Need], catalog: Catalog) -> str:
    finder = catalog.finder
    releases = finder.sources.index.project(name).releases
    if not releases:
        return f"the index has no package called {name}"
    specifiers = [need.specifier for need in needs]
    matching = finder.matching(name, specifiers)
    if not matching:
        return f"the index has no such release; its newest is {finder.matching(name, [])[0]}"
    best = next(finder.ranked(name, specifiers), None)
    if best is None:
        reason = finder.pick(name, matching[0], any(map(is_exact, specifiers)))
        others = ", and no other release in that range fits" if len(matching) > 1 else ""
        return f"{name} {matching[0]} {reason}{others}"
    flaw = finder.flaw(best) or "has dependencies that clash with the rest"
    return f"{name} {best.version} {flaw}"


def _chain(need: Need, catalog: Catalog) -> list[Need]:
    """From a root down to `need`."""
    brought_in = {first.name: first for first in reversed([*catalog.roots, *catalog.met])}
    chain = [need]
    while chain[0].parent != TENSORFLOW and (above := brought_in.get(chain[0].parent)):
        if above in chain:
            break
        chain.insert(0, above)
    return chain
