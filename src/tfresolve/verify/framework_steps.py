"""The steps that prove one framework, and the step that proves several in one process."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from packaging.specifiers import SpecifierSet

from tfresolve.diagnose.findings import causes_of
from tfresolve.install.environment import Environment
from tfresolve.knowledge import suppliers
from tfresolve.knowledge.frameworks import Framework
from tfresolve.lock.model import Cuda, Lock
from tfresolve.progress import Progress
from tfresolve.verify.modules import requested_modules
from tfresolve.verify.prober import ProbeResult, probe, probe_together
from tfresolve.verify.report import Step

TOGETHER = "together"
_HELD_BACK = "--cpu-only keeps it off the GPU"


def step_name(step: str, framework: Framework, lock: Lock) -> str:
    """The leading framework's steps have the plain names, and another's end in its own."""
    return step if framework is lock.framework else f"{step}-{framework.name}"


@dataclass
class StepRunner:
    """Runs steps, each in a process of the environment's own Python."""

    lock: Lock
    environment: Environment
    progress: Progress
    time_limit: int
    gpu_is_optional: bool

    def steps_of(self, framework: Framework) -> Iterator[Step]:
        for step in self._steps_of(framework):
            yield replace(step, name=step_name(step.name, framework, self.lock))

    def together(self, earlier: Sequence[Step]) -> Step:
        """Train with every framework in one process, in both orders of import."""
        if not all(step.status == "passed" for step in earlier if step.name.startswith("compute")):
            return Step(TOGETHER, "not run", "it needs each framework to compute")
        lock, names = self.lock, [framework.name for framework in self.lock.frameworks]
        on_gpu = [f.name for f in lock.frameworks if self._has_gpu and self._cuda_of(f)]
        for order in (names, names[::-1]):
            self.progress.stage(f"verifying {lock.label}: {', then '.join(order)}")
            interpreter, compat_v1 = self.environment.interpreter, lock.request.compat_v1
            outcome = probe_together(
                interpreter, order, on_gpu, self.time_limit, compat_v1=compat_v1
            )
            if outcome.failure:
                step = _as_step(TOGETHER, outcome, wants_gpu=bool(on_gpu))
                return replace(step, detail=f"with {order[0]} first, {step.detail}")
            if faults := list(self._loading_faults(outcome.result)):
                return Step(TOGETHER, "failed", faults[0], tuple(faults[1:]))
        place = "GPU" if on_gpu else "CPU"
        return Step(TOGETHER, "passed", f"each trains on the {place}, in both orders of import")

    @cached_property
    def _driver(self) -> str:
        if not self.lock.stack.cuda:
            return "present"
        return str(self._probe(self.lock.framework, "driver").result)

    @property
    def _has_gpu(self) -> bool:
        return self._driver not in ("absent", "no gpu")

    @property
    def _may_skip(self) -> bool:
        return self.gpu_is_optional and not self._has_gpu

    def _steps_of(self, framework: Framework) -> Iterator[Step]:
        cuda = self._cuda_of(framework)
        libraries = self._libraries(framework, cuda)
        if self._may_skip and cuda and cuda.import_needs and libraries.status == "not run":
            imported = Step("import", "not run", f"this build needs CUDA {cuda.version} to import")
        elif self._may_skip and cuda and cuda.import_needs == "driver" and self._driver == "absent":
            imported = Step("import", "not run", "this build needs NVIDIA's driver to import")
        else:
            imported = self._import(framework)
        yield imported
        if not framework.name:
            yield Step("compute", "not run", "this lock has no framework")
        else:
            yield _after(imported, "compute", lambda: self._run(framework, "compute"))
        yield libraries
        if not self.lock.uses_gpu(framework):
            is_cpu_lock = not self.lock.stack.gpu
            yield Step("gpu", "not run", "this is a CPU lock" if is_cpu_lock else _HELD_BACK)
        elif not self._has_gpu:
            yield self._without_gpu()
        else:
            job = {"device": "GPU", "xla": cuda is not None}
            yield _after(imported, "gpu", lambda: self._run(framework, "gpu", **job))

    def _cuda_of(self, framework: Framework) -> Cuda | None:
        """Return the lock's CUDA as one framework sees it. It is recorded for the first."""
        lock, cuda = self.lock, self.lock.stack.cuda
        first = next((f for f in lock.frameworks if lock.uses_gpu(f)), lock.framework)
        if not cuda or framework is first:
            return cuda
        if not lock.uses_gpu(framework):
            return None
        builds = lock.cuda_builds(framework)
        sharing = (build for build in builds if cuda.version in build.shareable_cuda)
        return replace(cuda, libraries=next((b.libraries for b in sharing), ()), import_needs="")

    def _without_gpu(self) -> Step:
        is_absent = self._driver == "absent"
        reason = "this machine has no NVIDIA driver" if is_absent else "no GPU is visible"
        if self._may_skip:
            return Step("gpu", "not run", reason)
        hint = "run this on a machine with a GPU, or pass --allow-no-gpu to check the rest"
        return Step("gpu", "failed", reason, hint=hint)

    def _import(self, framework: Framework) -> Step:
        is_leading = framework is self.lock.framework
        modules = requested_modules(self.lock, self.environment) if is_leading else []
        if not framework.name:
            return _as_step("import", self._probe(framework, "modules", modules=modules))
        version = self.lock.frameworks[framework]
        versions = [str(version), version.public.partition(".post")[0]]
        return self._run(framework, "import", versions=versions, modules=modules)

    def _libraries(self, framework: Framework, cuda: Cuda | None) -> Step:
        if not cuda or not cuda.libraries:
            none = _HELD_BACK if self.lock.stack.cuda else "this lock has no CUDA"
            return Step(
                "libraries", "not run", "this build's libraries aren't known" if cuda else none
            )
        outcome = self._probe(framework, "libraries", libraries=cuda.libraries)
        if outcome.failure:
            return _as_step("libraries", outcome, wants_gpu=True)
        found: dict[str, dict[str, str]] = outcome.result
        faults = [f for name in cuda.libraries for f in _faults(name, found[name], cuda, framework)]
        if not faults:
            listing = (f"{name} {found[name]['version']}".strip() for name in cuda.libraries)
            return Step("libraries", "passed", f"all {len(found)} load", tuple(listing))
        if cuda.supplier != "system":
            return Step("libraries", "failed", faults[0], tuple(faults[1:]))
        wanted = f"CUDA {cuda.version} and cuDNN {cuda.cudnn}"
        if self._may_skip and any("error" in library for library in found.values()):
            return Step("libraries", "not run", f"this machine lacks {wanted}")
        hint = f"install {wanted} from {suppliers.archive_page('cuda')}, or set CUDA_HOME to them"
        return Step("libraries", "failed", faults[0], tuple(faults[1:]), hint)

    def _loading_faults(self, loaded: dict[str, Any]) -> Iterator[str]:
        cuda = self.lock.stack.cuda
        if not cuda:
            return
        for name, paths in loaded["libraries"].items():
            # A framework that is off the GPU may bring a copy that it never uses.
            if len(paths) > 1 and not self.lock.request.cpu_only:
                yield f"{name} is loaded twice: {' and '.join(paths)}"
        for path in loaded["outside"] if cuda.supplier != "system" else ():
            yield f"{path} is loaded, from outside the environment"

    def _run(self, framework: Framework, step: str, **job: object) -> Step:
        has_hook = self.lock.request.compat_v1 and framework.stand_in_for is not None
        outcome = self._probe(framework, step, compat_v1=has_hook, **job)
        return _as_step(step, outcome, wants_gpu=step == "gpu")

    def _probe(self, framework: Framework, step: str, **job: object) -> ProbeResult:
        self.progress.stage(f"verifying {self.lock.label}: {step_name(step, framework, self.lock)}")
        return probe(self.environment.interpreter, framework.name, step, self.time_limit, **job)


def _after(imported: Step, name: str, run: Callable[[], Step]) -> Step:
    return run() if imported.status == "passed" else Step(name, "not run", "it needs the import")


def _faults(name: str, library: dict[str, str], cuda: Cuda, framework: Framework) -> Iterator[str]:
    if "error" in library:
        yield f"{name} doesn't load: {library['error']}"
        return
    if cuda.supplier != "system" and not library["inside"]:
        yield f"{name} comes from {library['path']}, outside the environment"
    if library.get("others"):
        yield f"{name} is loaded twice: {' and '.join([library['path'], *library['others']])}"
    for part, loads in (("cudnn", cuda.loads_cudnn), ("cudart", cuda.loads_cuda)):
        if part in name and library["version"] and library["version"] not in SpecifierSet(loads):
            version = library["version"]
            yield f"{library['path']} is version {version}, and {framework.title} needs {loads}"


def _as_step(name: str, outcome: ProbeResult, wants_gpu: bool = False) -> Step:
    if outcome.failure:
        causes = causes_of(outcome.failure, outcome.output, wants_gpu)
        return Step(name, "failed", outcome.failure, outcome.output, findings=causes)
    return Step(name, "passed", outcome.result)
