"""Which modules to import for the packages that a request names."""

from collections.abc import Iterator
from pathlib import Path, PurePath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfresolve.install import contents
from tfresolve.install.environment import Environment
from tfresolve.knowledge import names, stacks, tools
from tfresolve.lock.model import Lock
from tfresolve.model import matchspec

_NOT_THE_PRODUCT = {"benchmarks", "doc", "docs", "example", "examples", "setup", "test", "tests"}


def requested_modules(lock: Lock, environment: Environment) -> list[str]:
    requirements = (Requirement(spec.text) for spec in lock.asked.pip)
    wanted: set[str] = {
        canonicalize_name(r.name) for r in requirements if lock.target.holds(r.marker)
    }
    conda = {matchspec.parse(spec.text).name for spec in lock.asked.conda}
    wanted |= {names.requested_pypi_name(name) or "" for name in conda}
    wanted |= {tool.name for tool in tools.jupyter_tools() if lock.request.jupyter}
    wanted -= set(stacks.names().all)
    for package in lock.conda:
        if wanted & package.distributions.keys():
            conda.add(package.name)
    conda &= {package.name for package in lock.conda if package.provides}
    return sorted(
        {
            module
            for package in contents.installed(environment.prefix)
            if package.name in (conda if package.manager == "conda" else wanted)
            for module in _main_modules(package, environment.site_packages)
        }
    )


def _main_modules(package: contents.Installed, site: Path) -> list[str]:
    files = [file.relative_to(site) for file in package.files if site in file.parents]
    public = {
        parts
        for parts in _importable(files)
        if all(part.isidentifier() and not part.startswith("_") for part in parts)
        and parts[-1] not in _NOT_THE_PRODUCT
    }
    depth = min(map(len, public), default=0)
    modules = sorted(".".join(parts) for parts in public if len(parts) == depth)
    namesakes = [module for module in modules if canonicalize_name(module) == package.name]
    packages = [m for m in modules if site.joinpath(*m.split("."), "__init__.py").exists()]
    return namesakes or (packages or modules)[:1]


def _importable(files: list[PurePath] | list[Path]) -> Iterator[tuple[str, ...]]:
    for file in files:
        if file.name == "__init__.py":
            yield file.parent.parts
        elif len(file.parts) == 1 and file.suffix in (".py", ".so", ".pyd"):
            yield (file.name.partition(".")[0],)
