"""Explain each kind of conflict: what is wrong, the facts behind it, and what to do."""

from dataclasses import dataclass, field
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import hardware
from tfresolve.knowledge.frameworks import Framework
from tfresolve.model.metadata import Unreadable
from tfresolve.model.versions import format_specifier, overlap, starting_with
from tfresolve.resolve import conflicts
from tfresolve.resolve.conflicts import Conflict, MachineMisfit
from tfresolve.resolve.dependencies import FromBound, range_of
from tfresolve.resolve.report import phrases


class Hint(NamedTuple):
    text: str
    names_option: bool = True
    """Whether it asks for an option that only `lock` has."""


@dataclass(frozen=True)
class Explanation:
    headline: str
    facts: list[str] = field(default_factory=list)
    """They follow the lines that name the conflict's causes."""
    hint: Hint | None = None
    title: str = ""
    """The framework's name, where the headline starts with the version of one of its releases."""

    @property
    def message(self) -> str:
        return f"{self.title} {self.headline}".lstrip()


_USE_CPU = "use --cpu"
_NAME_VENDOR_INDEX = Hint("name NVIDIA's index with --extra-index-url")


def explain(conflict: Conflict, framework: Framework) -> Explanation:
    for explainer in (_of_request, _of_release, _of_build, _of_packages):
        if explanation := explainer(conflict, conflict.framework or framework):
            return explanation
    raise TypeError(f"there are no words for {conflict!r}")


def _of_request(conflict: Conflict, framework: Framework) -> Explanation | None:
    title = framework.title
    match conflict:
        case conflicts.UnknownPackage(index, causes=[cause]) if index:
            hint = Hint("check its spelling, and your credentials for that index", False)
            return Explanation(f"{index} has no package called {cause.name}", hint=hint)
        case conflicts.UnknownPackage(causes=[cause]):
            hint = Hint("check its spelling, or name its source with --conda or --extra-index-url")
            return Explanation(f"the index has no package called {cause.name}", hint=hint)
        case conflicts.NoRelease(name, index_url) if index_url:
            check = _vendor_hint(name, framework) or Hint("check the index's URL", False)
            return Explanation(f"{index_url} has no package called {name}", hint=check)
        case conflicts.NoRelease(name):
            wanted = range_of(conflict.causes)
            way = _vendor_hint(name, framework) or _own_index_hint(framework, wanted, None)
            return Explanation(f"no release of {title} matches", hint=way)
        case conflicts.NoReleaseLoadsCuda():
            builds = (b for s in framework.known_series() for b in framework.series_of(s).gpu)
            known = phrases.listing(dict.fromkeys(build.cuda for build in builds))
            headline = f"no release of {title} loads the CUDA that you ask for"
            return Explanation(headline, [f"they were built for CUDA {known}"])
        case conflicts.BeforeFirstRelease(date):
            return Explanation(f"{title}'s first release came out on {date}")
        case conflicts.ContradictoryPythons():
            return Explanation("the Pythons that you ask for contradict each other")
        case conflicts.KeptFromPreviousLock():
            return Explanation(phrases.KEPT)
    return None


def _of_release(conflict: Conflict, framework: Framework) -> Explanation | None:
    def about(release: Version, words: str, *facts: str, hint: Hint | None = None) -> Explanation:
        return Explanation(f"{release} {words}", list(facts), hint, framework.title)

    match conflict:
        case conflicts.NoGpuBuild(release, platform):
            known = framework.facts_for(platform)
            hint = Hint(known.alternative) if known.alternative else None
            fact = known.gpu_limit or "tfresolve knows no CUDA build of that version"
            return about(release, f"can't use a GPU on {platform}", fact, hint=hint)
        case conflicts.NoPythonWheel(release, target, available):
            which = "the Python that you ask for" if conflict.causes else f"Python {target.python}"
            has = f"it has wheels for Python {phrases.listing(available)}"
            return about(release, f"has no wheel for {which} on {target.platform.name}", has)
        case conflicts.ExcludedRelease(release):
            return about(release, "is ruled out")
        case conflicts.RejectedWheel(release, rejection):
            return about(release, phrases.rejection(rejection))
        case conflicts.UnloadableCuda(release, product, loads):
            text = format_specifier(loads)
            only = f"it loads {product} {f'{text[2:-2]} only' if text.startswith('==') else text}"
            return about(release, f"can't load the {product} that you ask for", only)
        case MachineMisfit(release):
            words, fact, hint = _of_machine(conflict, framework)
            return about(release, words, fact, hint=hint)
        case conflicts.NotTried(release):
            return about(release, "wasn't tried, as those before it failed")
    return None


def _of_build(conflict: Conflict, framework: Framework) -> Explanation | None:
    match conflict:
        case conflicts.NoKernels(release, hardware, newest):
            headline = f"{release} can't run on {phrases.gpu(hardware)}"
            fact = f"its kernels end at compute capability {newest}"
            wanted = SpecifierSet(f"=={release.public}")
            hint = _own_index_hint(framework, wanted, hardware.compute_capability)
            return Explanation(headline, [fact], hint or Hint(_USE_CPU), framework.title)
        case conflicts.NoChannelBuild(name, release, target) if framework.channel:
            build = f"{framework.channel.name}'s {framework.title} {release}"
            hint = _own_index_hint(framework, SpecifierSet(f"=={release}"), "")
            return Explanation(f"{build} has no {name} for {phrases.target(target)}", hint=hint)
        case conflicts.OnlyWithCuda(release):
            headline = f"{release} would bring gigabytes of CUDA; pin it to get it all the same"
            return Explanation(headline, title=framework.title)
        case conflicts.NoSharedCuda(first, second):
            headline = (
                f"{second.release} can't share a GPU with {first.framework.title} {first.release}"
            )
            return Explanation(
                headline, list(map(phrases.cuda_of, (first, second))), None, framework.title
            )
    return None


def _of_machine(conflict: MachineMisfit, framework: Framework) -> tuple[str, str, Hint | None]:
    hardware, misfit, needed = conflict.hardware, conflict.misfit, conflict.misfit.needed
    if misfit.kind == "avx":
        fact = "without it, importing ends in 'Illegal instruction'"
        return "needs a processor with AVX", fact, None
    if misfit.kind == "glibc":
        fact = f"its wheel for Python {conflict.python} needs glibc {needed}"
        return f"can't run on glibc {hardware.glibc}", fact, None
    if misfit.kind == "driver":
        fact = f"it needs CUDA {misfit.cuda}, and that needs driver {needed}"
        upgrade = Hint(f"install driver {needed} or later", False)
        return f"can't run on driver {hardware.driver}", fact, upgrade
    fact, hint, vendor = f"it needs compute capability {needed} or more", _USE_CPU, framework.vendor
    if misfit.trouble:
        fact = f"it is built for CUDA {misfit.cuda}, with which {misfit.trouble.symptom}"
        if vendor and overlap(vendor.releases, starting_with(str(conflict.release.major))):
            hint += (
                f"; or lock NVIDIA's own {vendor.distribution} for {vendor.platform}, naming its "
                "index with --extra-index-url (unproven)"
            )
    return f"can't run on {phrases.gpu(hardware)}", fact, Hint(hint)


def _of_packages(conflict: Conflict, framework: Framework) -> Explanation | None:
    match conflict:
        case conflicts.NoPlatformWheel(name, release, platform):
            headline = f"{name} {release} has no wheel for {platform}"
            return Explanation(headline, hint=_vendor_hint(name, framework))
        case conflicts.NoCudaSupplier(subject, supplier, gaps):
            supplier = "conda" if supplier == "auto" else supplier
            headline = f"{supplier} can't supply the CUDA for {phrases.subject(subject, framework)}"
            platform = subject.target.platform.name
            facts = [phrases.cuda_gap(gap, platform) for gap in gaps]
            return Explanation(headline, facts or ["PyTorch and JAX load only their own CUDA"])
        case conflicts.ObsoleteBackport(backport, target):
            return Explanation(f"{backport.text} is for a Python before {target.python_minor}")
        case conflicts.NeedsCompiler(name, version, target):
            where = phrases.target(target) if conflict.causes else f"Python {target.python_minor}"
            return Explanation(f"{name} {version} has no wheel for {where}")
        case conflicts.PipConflict(name, subject, _, shortage):
            headline = f"no version of {name} fits {phrases.subject(subject, framework)}"
            facts = [_on_index(name, shortage)] if shortage else []
            return Explanation(headline, facts, _way_past(conflict))
        case conflicts.CondaConflict(subject):
            headline = f"no conda packages fit {phrases.subject(subject, framework)}"
            if cuda := conflict.needs_cuda:
                driver = hardware.first_driver_reporting(cuda)
                fact = f"its builds need __cuda {cuda}, which NVIDIA's driver {driver} or later has"
                hint = Hint("name a machine with such a driver, with --driver or --this-machine")
                return Explanation(headline, [fact], hint)
            return Explanation(headline, [_in_channels(conflict)])
    return None


def _on_index(name: str, shortage: conflicts.Shortage) -> str:
    clashes = "has dependencies that clash with the rest"
    release, rejection = f"{name} {shortage.version}", shortage.rejection
    rejected = f"{release} {phrases.rejection(rejection) if rejection else clashes}"
    return {
        "fixed": f"but this stack has {release}",
        "from-conda": f"but this stack has {release}, from conda",
        "no-package": f"the index has no package called {name}",
        "no-version": f"the index has no such release; its newest is {shortage.version}",
        "rejected": rejected,
        "all-rejected": f"{rejected}, and no other release in that range fits",
    }[shortage.kind]


def _in_channels(conflict: conflicts.CondaConflict) -> str:
    where = f"{', '.join(conflict.channels)} for {conflict.subject.target.platform.name}"
    if not conflict.shortage:
        return f"there are no builds in {where} that go together like that"
    if conflict.shortage.kind == "no-package":
        return f"there is no package called {conflict.package} in {where}"
    return f"there is no such build that installs in {where}; it has {conflict.shortage.version}"


def _way_past(conflict: conflicts.PipConflict) -> Hint | None:
    if any(isinstance(culprit.origin, FromBound) for culprit in conflict.culprits):
        pin = next((str(c.specifier) for c in conflict.culprits if c.request_part), "")
        return Hint(f'to lock it all the same, add --override "{conflict.package}{pin}"')
    rejection = conflict.shortage and conflict.shortage.rejection
    if rejection and isinstance(rejection.detail, Unreadable) and rejection.detail.needs_build:
        return Hint("add --allow-build to run it", False)
    return None


def _own_index_hint(
    framework: Framework, wanted: SpecifierSet, capability: str | None
) -> Hint | None:
    """It isn't checked, since that index is asked only once the user names it."""
    index = framework.own_index
    variant = index and index.variant_for(wanted, index.platforms[0], capability)
    return (
        Hint(f"try {framework.title}'s own index, with --torch-index {variant}")
        if variant
        else None
    )


def _vendor_hint(distribution: str, framework: Framework) -> Hint | None:
    return (
        _NAME_VENDOR_INDEX
        if framework.vendor and distribution == framework.vendor.distribution
        else None
    )
