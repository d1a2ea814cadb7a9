"""Adapt the lines of another machine's files to what the sources really have."""

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfresolve.knowledge import cleanup, frameworks, names, suppliers
from tfresolve.model.request import Change, Request
from tfresolve.model.specs import UNNAMED, CondaSpec, PipSpec, Strength
from tfresolve.model.target import PLATFORMS, Target
from tfresolve.model.versions import format_specifier
from tfresolve.resolve.dependencies import PYTHON
from tfresolve.resolve.previous import PreviousLocks
from tfresolve.resolve.requirements import wants_gpu
from tfresolve.sources.gateway import Sources
from tfresolve.sources.git import Revision


def pin_direct_urls(request: Request, sources: Sources, previous: PreviousLocks) -> Request:
    """Fetch, name and pin each package that has a URL, and let it stand in for the index's."""
    pip, pins = [], []
    for spec in request.pip:
        if url := spec.requirement.url:
            name = "" if spec.name == UNNAMED else spec.requirement.name
            wanted = Revision.parse(url) if url.startswith("git+") else None
            url = str(previous.commit(wanted) or wanted) if wanted else url
            project = sources.direct.project(url, name)
            if wanted and project.url != str(wanted):
                project = replace(project, revision=wanted.name)
            sources.index.add(project)
            spec = spec.edited(name=project.name, url=project.url)
            pins.append(PipSpec(f"{project.name}=={next(iter(project.releases))}", spec.origin))
        pip.append(spec)
    constraints = tuple(dict.fromkeys([*request.constraints, *pins]))
    return replace(request, pip=tuple(pip), constraints=constraints)


def fit_to_channels(request: Request, sources: Sources) -> Request:
    """Loosen, drop or move to pip the conda lines of files that the channels can't meet."""
    adapter = _Adapter(request, sources)
    conda = [new for spec in request.conda for new in adapter.adapted(spec)]
    return replace(
        request,
        conda=tuple(conda),
        pip=(*request.pip, *adapter.moved),
        changes=tuple(dict.fromkeys([*request.changes, *adapter.changes])),
    )


def as_pip_spec(spec: CondaSpec) -> PipSpec | None:
    """Translate a conda spec for pip, if its package's name on PyPI is known."""
    name = names.requested_pypi_name(spec.name)
    if not name or spec.match.specifier is None:
        return None
    limits = format_specifier(spec.specifier)
    # Some projects' versions have a further part on PyPI: conda's opencv 4.5.5 is 4.5.5.64 there.
    wildcard = ".*" if re.fullmatch(r"==\d+\.\d+\.\d+", limits) else ""
    return PipSpec(name + limits + wildcard, spec.origin, spec.platforms)


class _Adapter:
    def __init__(self, request: Request, sources: Sources) -> None:
        self._channels = sources.channels
        self._platforms = request.platforms
        further = (f for f in frameworks.all_frameworks().values() if f is not frameworks.default())
        is_chosen = wants_gpu(request) or not request.tensorflow
        self._only_as_wheels = {name for f in further if is_chosen for name in f.packages}
        self.moved: list[PipSpec] = []
        self.changes: list[Change] = []

    def adapted(self, spec: CondaSpec) -> Iterator[CondaSpec]:
        is_fixed = spec.strength is Strength.REQUIRED or frameworks.default().goes_by(spec.name)
        if (moved := as_pip_spec(spec)) and moved.name in self._only_as_wheels:
            self.moved.append(moved)
            self._change("taken for the framework, whose build tfresolve chooses", spec.name)
        elif is_fixed or self._exists(spec):
            yield spec
        elif cleanup.is_low_level(canonicalize_name(spec.name)) and spec.match.version:
            self._change("left to the solver, as low-level packages of another machine", spec.name)
        else:
            yield from self._loosened(spec)

    def _loosened(self, spec: CondaSpec) -> Iterator[CondaSpec]:
        name, written = spec.name, spec.match
        version = written.version.removeprefix("==").removesuffix(".*")
        is_series = written.version.endswith("*")
        if written.build:
            channel = f"{written.channel}::" if written.channel else ""
            # cuDNN has a further part on conda-forge: 7.6.5 is 7.6.5.32 there.
            operator = "=" if is_series or suppliers.is_conda_cuda(name) else "=="
            spec = replace(spec, text=f"{channel}{name}{version and operator + version}")
            self._change("kept without their build strings, which the channels lack", name)
        if self._exists(spec):
            yield spec
        elif name == PYTHON or suppliers.is_conda_cuda(name):
            yield self._without_patch(spec, version.split("."), is_series)
        elif moved := as_pip_spec(spec):
            self.moved.append(moved)
            self._change("taken from PyPI, since the channels lack them", name)
        else:
            yield spec  # The solver will say that it is missing.

    def _without_patch(self, spec: CondaSpec, parts: list[str], is_series: bool) -> CondaSpec:
        if not all(map(str.isdigit, parts)) or (len(parts) < 3 and is_series):
            return spec
        text = f"{spec.name}={'.'.join(parts[:2])}"
        self._change("loosened, since the channels lack that patch", f"{spec.text} to {text}")
        return replace(spec, text=text)

    def _exists(self, spec: CondaSpec) -> bool:
        platforms = filter(spec.applies_to, self._platforms)
        targets = (Target(PLATFORMS[platform], Version("3")) for platform in platforms)
        return all(self._channels.versions(target, spec.text) for target in targets)

    def _change(self, reason: str, what: str) -> None:
        self.changes.append(Change(reason, what))
