"""The five steps, and which of them a machine without a GPU may leave out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.errors import InstallError
from tfresolve.install import contents, prefix
from tfresolve.install.environment import Environment
from tfresolve.knowledge import suppliers
from tfresolve.knowledge.messages import diagnose
from tfresolve.lock import lockfile
from tfresolve.lock.model import Cuda, Lock
from tfresolve.progress import Progress
from tfresolve.sources.gateway import Sources
from tfresolve.verify.modules import requested_modules
from tfresolve.verify.prober import Outcome, probe
from tfresolve.verify.report import STEPS, TIME_LIMIT, Report, Step


@dataclass(frozen=True)
class Options:
    allow_no_gpu: bool = False
    time_limit: int = TIME_LIMIT
    driver_is_broken: bool = False
    """Then the machine is meant to have a GPU, and nothing is excused."""


def not_run(lock: Lock, reason: str) -> Report:
    steps = tuple(Step(name, "not run", reason) for name in STEPS)
    return Report(lock.name, lock.platform, lockfile.fingerprint(lock), steps)


def verify(
    lock: Lock, environment: Environment, sources: Sources, progress: Progress, options: Options
) -> Report:
    steps = [_install(lock, environment, sources, progress)]
    if steps[0].status == "passed":
        steps += _Climb(lock, environment, progress, options).steps()
    else:
        steps += [Step(name, "not run", "the install step failed") for name in STEPS[1:]]
    wine = bool(environment.wine)
    return Report(lock.name, lock.platform, lockfile.fingerprint(lock), tuple(steps), wine)


def _install(lock: Lock, environment: Environment, sources: Sources, progress: Progress) -> Step:
    """An environment that was damaged since is reported, never quietly repaired."""
    if not prefix.is_current(lock, environment.prefix):
        try:
            prefix.install(lock, environment, sources, progress)
        except InstallError as error:
            return Step("install", "failed", error.message, error.details, error.hint)
    progress.stage("checking the installed files")
    difference = contents.compare(environment.prefix, lock)
    faults = [
        *(f"{name} is missing" for _, name in difference.missing),
        *(f"{package.name} is there, but not as locked" for package in difference.unwanted),
        *(
            f"{path.relative_to(environment.prefix)} of {package.name} is missing or changed"
            for package, path in difference.damaged
        ),
    ]
    if faults:
        hint = "`tfresolve install` brings the environment in line with the lock"
        return Step("install", "failed", faults[0], tuple(faults[1:]), hint)
    count = len(lock.conda) + len(lock.pip)
    return Step("install", "passed", f"{count} packages, and every file matches its hash")


class _Climb:
    def __init__(
        self, lock: Lock, environment: Environment, progress: Progress, options: Options
    ) -> None:
        self._lock = lock
        self._environment = environment
        self._progress = progress
        self._options = options

    def steps(self) -> Iterator[Step]:
        cuda = self._lock.stack.cuda
        driver = self._probe("driver").result if cuda else "present"
        may_excuse = self._options.allow_no_gpu and not self._options.driver_is_broken
        excused = may_excuse and driver in ("absent", "no card")
        libraries = self._libraries(cuda, excused)
        if excused and cuda and cuda.import_needs and libraries.status == "not run":
            imported = Step("import", "not run", f"this build needs CUDA {cuda.version} to import")
        elif excused and cuda and cuda.import_needs == "driver" and driver == "absent":
            imported = Step("import", "not run", "this build needs NVIDIA's driver to import")
        else:
            imported = self._import()
        yield imported
        yield self._after(imported, "compute", lambda: _step("compute", self._probe("compute")))
        yield libraries
        if not self._lock.stack.gpu:
            yield Step("gpu", "not run", "this is a CPU lock")
        elif driver in ("absent", "no card"):
            yield self._without_gpu(excused, driver)
        else:
            job = {"device": "GPU", "xla": cuda is not None}
            yield self._after(imported, "gpu", lambda: _step("gpu", self._probe("gpu", **job)))

    def _after(self, imported: Step, name: str, run: Callable[[], Step]) -> Step:
        return (
            run() if imported.status == "passed" else Step(name, "not run", "it needs the import")
        )

    def _without_gpu(self, excused: bool, driver: str) -> Step:
        reason = "this machine has no NVIDIA driver" if driver == "absent" else "no GPU is visible"
        if excused:
            return Step("gpu", "not run", reason)
        hint = "run this on a machine with a GPU, or pass --allow-no-gpu to check the rest"
        return Step("gpu", "failed", reason, hint=hint)

    def _import(self) -> Step:
        version = Version(self._lock.stack.tensorflow)
        versions = [str(version), version.public.partition(".post")[0]]
        modules = requested_modules(self._lock, self._environment)
        return _step("import", self._probe("import", versions=versions, modules=modules))

    def _libraries(self, cuda: Cuda | None, excused: bool) -> Step:
        if not cuda or not cuda.libraries:
            reason = "this build's libraries aren't known" if cuda else "this lock has no CUDA"
            return Step("libraries", "not run", reason)
        outcome = self._probe("libraries", libraries=cuda.libraries)
        if outcome.failure:
            return _step("libraries", outcome)
        found: dict[str, dict[str, str]] = outcome.result
        faults = [fault for name in cuda.libraries for fault in _faults(name, found[name], cuda)]
        if not faults:
            listing = (f"{name} {found[name]['version']}".strip() for name in cuda.libraries)
            return Step("libraries", "passed", f"all {len(found)} load", tuple(listing))
        if cuda.supplier != "system":
            return Step("libraries", "failed", faults[0], tuple(faults[1:]))
        wanted = f"CUDA {cuda.version} and cuDNN {cuda.cudnn}"
        if excused and any("error" in library for library in found.values()):
            return Step("libraries", "not run", f"this machine lacks {wanted}")
        hint = f"install {wanted} from {suppliers.archive_page('cuda')}, or set CUDA_HOME to them"
        return Step("libraries", "failed", faults[0], tuple(faults[1:]), hint)

    def _probe(self, step: str, **job: object) -> Outcome:
        self._progress.stage(f"verifying {self._lock.label}: {step}")
        return probe(self._environment.interpreter, step, self._options.time_limit, **job)


def _faults(name: str, library: dict[str, str], cuda: Cuda) -> Iterator[str]:
    if "error" in library:
        yield f"{name} doesn't load: {library['error']}"
        return
    if cuda.supplier != "system" and not library["inside"]:
        yield f"{name} comes from {library['path']}, outside the environment"
    for part, loads in (("cudnn", cuda.loads_cudnn), ("cudart", cuda.loads_cuda)):
        if part in name and library["version"] and library["version"] not in SpecifierSet(loads):
            yield f"{library['path']} is version {library['version']}, and TensorFlow needs {loads}"


def _step(name: str, outcome: Outcome) -> Step:
    if outcome.failure:
        findings = diagnose([*outcome.output, outcome.failure])
        harmful = tuple(finding for finding in findings if not finding.harmless)
        return Step(name, "failed", outcome.failure, outcome.output, findings=harmful)
    return Step(name, "passed", outcome.result)
