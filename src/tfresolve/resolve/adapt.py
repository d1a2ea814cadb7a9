"""Making another machine's lines fit what the sources really have."""

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfresolve.knowledge import cleanup, names, stacks, suppliers
from tfresolve.model import matchspec
from tfresolve.model.request import UNNAMED, Change, Request, Spec
from tfresolve.model.target import PLATFORMS, Target
from tfresolve.model.versions import spelled
from tfresolve.resolve.kept import Kept
from tfresolve.sources.gateway import Sources
from tfresolve.sources.git import Revision
from tfresolve.sources.index import Project


def with_direct_sources(request: Request, sources: Sources, kept: Kept) -> Request:
    """Each is fetched, named and pinned, and stands in the index for its name."""
    pip, pins = [], []
    for spec in request.pip:
        requirement = Requirement(spec.text)
        if requirement.url:
            named = "" if requirement.name == UNNAMED else requirement.name
            project = _project(requirement.url, named, sources, kept)
            sources.index.add(project)
            requirement.name, requirement.url = project.name, project.url
            spec = replace(spec, text=str(requirement))
            pins.append(Spec(f"{project.name}=={next(iter(project.releases))}", spec.origin))
        pip.append(spec)
    return replace(
        request, pip=tuple(pip), constraints=tuple(dict.fromkeys([*request.constraints, *pins]))
    )


def _project(url: str, name: str, sources: Sources, kept: Kept) -> Project:
    if not url.startswith("git+"):
        return sources.direct.project(url, name)
    wanted = Revision.parse(url)
    project = sources.direct.project(str(kept.commit(wanted) or wanted), name)
    return project if project.url == str(wanted) else replace(project, revision=wanted.name)


def to_channels(request: Request, sources: Sources) -> Request:
    """The conda lines of files, against what the channels have for each platform."""
    adapter = _Adapter(request, sources)
    conda = [new for spec in request.conda for new in adapter.adapted(spec)]
    return replace(
        request,
        conda=tuple(conda),
        pip=(*request.pip, *adapter.moved),
        changes=tuple(dict.fromkeys([*request.changes, *adapter.changes])),
    )


def to_pypi(request: Request) -> Request:
    """Every conda line of a file that PyPI can serve, for when they don't solve together."""
    pairs = [(spec, as_pip_spec(spec) if spec.origin else None) for spec in request.conda]
    reason = "taken from PyPI, since the channels have no builds of them that go together"
    changes = [Change(reason, matchspec.parse(spec.text).name) for spec, moved in pairs if moved]
    return replace(
        request,
        conda=tuple(spec for spec, moved in pairs if not moved),
        pip=(*request.pip, *(moved for _, moved in pairs if moved)),
        changes=(*request.changes, *changes),
    )


def as_pip_spec(spec: Spec) -> Spec | None:
    parsed = matchspec.parse(spec.text)
    name = names.requested_pypi_name(parsed.name)
    if not name or parsed.specifier is None:
        return None
    limits = spelled(parsed.specifier)
    # Some projects' versions have a further part on PyPI: conda's opencv 4.5.5 is 4.5.5.64 there.
    exact = re.fullmatch(r"==\d+\.\d+\.\d+", limits)
    return replace(spec, text=name + limits + (".*" if exact else ""))


class _Adapter:
    def __init__(self, request: Request, sources: Sources) -> None:
        self._channels = sources.channels
        self._request = request
        self.moved: list[Spec] = []
        self.changes: list[Change] = []

    def adapted(self, spec: Spec) -> Iterator[Spec]:
        parsed = matchspec.parse(spec.text)
        is_tensorflow = parsed.name in (*stacks.names().conda, *stacks.names().all)
        if not spec.origin or is_tensorflow or self._exists(spec.text, spec):
            yield spec
        elif cleanup.is_plumbing(canonicalize_name(parsed.name)) and parsed.version:
            self._change(
                "left to the solver, as low-level packages of another machine", parsed.name
            )
        else:
            yield from self._loosened(spec, parsed)

    def _loosened(self, spec: Spec, parsed: matchspec.CondaSpec) -> Iterator[Spec]:
        if parsed.build:
            version = parsed.version.removeprefix("==").removesuffix(".*")
            channel = f"{parsed.channel}::" if parsed.channel else ""
            # cuDNN has a further part on conda-forge: 7.6.5 is 7.6.5.32 there.
            loose = suppliers.is_conda_cuda(parsed.name) or parsed.version.endswith("*")
            limit = version and f"{'=' if loose else '=='}{version}"
            spec = replace(spec, text=f"{channel}{parsed.name}{limit}")
            self._change("kept without their build strings, which the channels lack", parsed.name)
        if self._exists(spec.text, spec):
            yield spec
        elif parsed.name == "python" or suppliers.is_conda_cuda(parsed.name):
            yield self._without_patch(spec, parsed)
        elif moved := as_pip_spec(spec):
            self.moved.append(moved)
            self._change("taken from PyPI, since the channels lack them", parsed.name)
        else:
            yield spec  # The solver will say that it is missing.

    def _without_patch(self, spec: Spec, parsed: matchspec.CondaSpec) -> Spec:
        parts = parsed.version.removeprefix("==").removesuffix(".*").split(".")
        if not all(map(str.isdigit, parts)) or (len(parts) < 3 and parsed.version.endswith("*")):
            return spec
        text = f"{parsed.name}={'.'.join(parts[:2])}"
        self._change("loosened, since the channels lack that patch", f"{spec.text} to {text}")
        return replace(spec, text=text)

    def _exists(self, text: str, spec: Spec) -> bool:
        platforms = [p for p in self._request.platforms if p in (spec.platforms or PLATFORMS)]
        targets = (Target(PLATFORMS[platform], Version("3")) for platform in platforms)
        return all(self._channels.versions(target, text) for target in targets)

    def _change(self, reason: str, what: str) -> None:
        self.changes.append(Change(reason, what))
