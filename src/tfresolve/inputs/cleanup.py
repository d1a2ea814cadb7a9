"""Making another machine's lines fit for this request, as far as the lines alone tell."""

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfresolve.inputs.declared import Declared, located
from tfresolve.knowledge import cleanup, stacks, tools
from tfresolve.model import matchspec
from tfresolve.model.request import Spec
from tfresolve.model.target import PLATFORMS
from tfresolve.model.versions import ANY, overlap


def clean(declared: Declared, platforms: tuple[str, ...]) -> None:
    declared.pip = [new for old in declared.pip for new in _pip(old, declared, platforms)]
    declared.conda = [new for old in declared.conda for new in _conda(old, declared, platforms)]
    _keep_one_of_each_family(declared)


def _pip(spec: Spec, into: Declared, platforms: tuple[str, ...]) -> Iterator[Spec]:
    requirement = Requirement(spec.text)
    name = canonicalize_name(requirement.name)
    marker = f"; {requirement.marker}" if requirement.marker else ""
    if name in stacks.names().all:
        _check_extras(requirement, spec.origin, into)
    if requirement.url:
        yield spec
    elif cleanup.is_nightly(name):
        yield replace(spec, text=_release_for_nightly(name, requirement, into) + marker)
    elif (real := cleanup.real_name(name)) is not None:
        into.change(
            "renamed" if real else "left to TensorFlow", f"{name} to {real}" if real else name
        )
        yield from [replace(spec, text=real + marker)] if real else []
    elif not spec.origin:  # What the user types now is meant as it stands.
        yield spec
    else:
        yield from _carried_over(spec, name, requirement.specifier, into, platforms)


def _check_extras(tensorflow: Requirement, origin: str, into: Declared) -> None:
    """A slip in `and-cuda` must not end in a CPU lock without a word."""
    for extra in sorted(
        set(map(canonicalize_name, tensorflow.extras)) - set(stacks.names().extras)
    ):
        advice = f"for a GPU, write [{stacks.names().cuda_extra}] or pass --gpu"
        into.notes.append(located(origin, f"TensorFlow has no extra called {extra}; {advice}"))


def _conda(spec: Spec, into: Declared, platforms: tuple[str, ...]) -> Iterator[Spec]:
    parsed = matchspec.parse(spec.text)
    name = canonicalize_name(parsed.name)
    if cleanup.means_jupyter(name):
        into.jupyter = True
        into.change("replaced", f"{parsed.name} by --jupyter")
    elif name == "anaconda":
        into.change("replaced", f"anaconda by {', '.join(cleanup.anaconda_core())}")
        yield from (replace(spec, text=core) for core in cleanup.anaconda_core())
    elif name == "sklearn":
        into.change("renamed", "sklearn to scikit-learn")
        yield replace(spec, text="scikit-learn")
    elif not spec.origin or name in ("zlib", "readline"):  # Libraries, not Python's modules.
        yield spec
    else:
        yield from _carried_over(spec, name, parsed.specifier or ANY, into, platforms)


def _carried_over(
    spec: Spec, name: str, specifier: SpecifierSet, into: Declared, platforms: tuple[str, ...]
) -> Iterator[Spec]:
    if reason := cleanup.reason_to_leave_out(name):
        into.change(f"left out, since {reason}", name.lstrip("-"))
        return
    if (tool := tools.install_tools().get(name)) and not overlap(specifier, tool.specifier):
        into.change("raised, to be able to install the lock", f"{spec.text} to {tool}")
        return
    wanted = [platform for platform in platforms if platform in (spec.platforms or PLATFORMS)]
    suited = tuple(platform for platform in wanted if cleanup.suits(name, PLATFORMS[platform]))
    if ";" in spec.text or len(suited) == len(wanted):
        yield spec
        return
    others = " and ".join(platform for platform in wanted if platform not in suited)
    into.change(f"left out on {others}, since they are for another system", name)
    yield from [replace(spec, platforms=suited)] if suited else []


def _release_for_nightly(name: str, requirement: Requirement, into: Declared) -> str:
    distribution = stacks.names().gpu[0] if "gpu" in name else stacks.names().default
    # A nightly build has the number of the release that it leads up to.
    series = re.search(r"(==|~=)(\d+\.\d+)", str(requirement.specifier))
    known = series and series[2] in stacks.known_series()
    text = f"{distribution}=={series[2]}.*" if series and known else distribution
    into.change("replaced by the nearest release", f"{requirement} by {text}")
    return text


def _keep_one_of_each_family(declared: Declared) -> None:
    named = {canonicalize_name(Requirement(spec.text).name): spec for spec in declared.pip}
    for family in dict.fromkeys(map(cleanup.family_of, named)):
        members = [name for name in named if name in family]
        if len(members) > 1:
            keeper = cleanup.fullest(members)
            model = named.get(canonicalize_name(keeper), named[members[0]])
            requirement = Requirement(model.text)
            requirement.name = keeper
            gone = [named[name] for name in members]
            declared.pip = [spec for spec in declared.pip if spec not in gone]
            declared.pip.append(replace(model, text=str(requirement)))
            others = " and ".join(name for name in members if name != keeper)
            declared.change("merged, since they write the same module", f"{others} into {keeper}")
