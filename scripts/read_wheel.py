"""Read a TensorFlow wheel with CUDA, and print its row for the framework's builds.toml.

    read_wheel.py FILE.whl
    read_wheel.py VERSION [--platform P] [--distribution NAME]

It reads cuda_config.h, which has the names that the build loads; build_info.py can mislead. Wheels
have had a usable one since 1.14. With a version, only those few files are fetched.
"""

import argparse
import json
import re
import sys
import zipfile
from pathlib import Path

from packaging.utils import parse_wheel_filename
from packaging.version import Version
from remotezip import RemoteZip

from tfresolve.host.network import Network
from tfresolve.model.target import PLATFORMS, Target
from tfresolve.model.versions import minor_of
from tfresolve.sources.gateway import Sources

LIBRARIES = ("cublas", "cudart", "cudnn", "cufft", "curand", "cusolver", "cusparse")


def row(wheel: zipfile.ZipFile, filename: str) -> str:
    distribution, release, _, _ = parse_wheel_filename(filename)
    windows = "win_amd64" in filename
    config = _member(wheel, r"/cuda/cuda_config\.h$")
    defines = dict(re.findall(r'#define TF_(\w+)_VERSION "([^"]+)"', config))
    if "CUDNN" not in defines:
        raise SystemExit(f"{filename} has no CUDA configuration: is it a build for the CPU?")
    # Before 10.1 all libraries had the toolkit's version, and then for a while one of their own.
    shared = defines.get("CUDA_LIB", defines["CUDA"])
    suffixes = {name: defines.get(name.upper(), shared) for name in LIBRARIES}
    suffixes["cudart"] = defines.get("CUDART", defines["CUDA"])
    suffixes["cudnn"] = defines["CUDNN"].partition(".")[0]
    cuda = _dotted(defines["CUDA"])
    cudnn = _cudnn(wheel, defines["CUDNN"])
    major = Version(cuda).major
    loads = {
        "cuda": f">={cuda},<{major + 1}" if Version(cuda) > Version("11.0") else f"=={cuda}.*",
        "cudnn": f">={cudnn},<{Version(cudnn).major + 1}",
    }
    libraries = [
        f"{name}{suffix}.dll" if windows else f"lib{name}.so.{suffix}"
        for name, suffix in suffixes.items()
    ]
    lines = [
        f'[["{minor_of(release)}".gpu]]',
        f'platform = "{"win-64" if windows else "linux-64"}"',
        f'distribution = "{distribution}"',
        f'cuda = "{cuda}"',
        f'cudnn = "{cudnn}"',
        f'loads = {{ cuda = "{loads["cuda"]}", cudnn = "{loads["cudnn"]}" }}',
        f"capabilities = {json.dumps(_capabilities(wheel, config))}",
        f"libraries = {json.dumps(libraries)}",
        f'source = "{filename}"',
    ]
    return "\n".join([f'["{minor_of(release)}"]', "avx = true", "", *lines])


def _member(wheel: zipfile.ZipFile, pattern: str) -> str:
    name = next((name for name in wheel.namelist() if re.search(pattern, name)), None)
    return wheel.read(name).decode("utf-8", "replace") if name else ""


def _dotted(version: str) -> str:
    """`12.5.1`, or Windows' `64_112`, as X.Y."""
    digits = version.removeprefix("64_")
    return minor_of(f"{digits[:-1]}.{digits[-1]}" if digits != version else version)


def _cudnn(wheel: zipfile.ZipFile, configured: str) -> str:
    """The configuration may have only the major; cuDNN's header or `and-cuda` has the rest."""
    header = _member(wheel, r"/cudnn_version\.h$") or _member(wheel, r"/include/cudnn\.h$")
    parts = re.findall(r"#define CUDNN_(?:MAJOR|MINOR) +(\d+)", header)
    if len(parts) == 2:
        return ".".join(parts)
    pinned = re.search(r"nvidia-cudnn-cu\d+\W[^;]*?[=>]=(\d+\.\d+)", _member(wheel, "/METADATA$"))
    if "." not in configured and pinned:
        return pinned[1]
    if "." not in configured:
        print(
            "warning: the wheel gives only cuDNN's major version; check the minor", file=sys.stderr
        )
    return minor_of(configured.removeprefix("64_"))


def _capabilities(wheel: zipfile.ZipFile, config: str) -> list[str]:
    defined = re.search(r"#define TF_CUDA_COMPUTE_CAPABILITIES (.*)", config)
    numbers = re.findall(r"\d+", defined[1]) if defined else []
    numbers = numbers or re.findall(r"(?:sm|compute)_(\d+)", _member(wheel, r"/build_info\.py$"))
    if not numbers:
        print("warning: the wheel lists no compute capabilities; fill them in", file=sys.stderr)
    return [f"{number // 10}.{number % 10}" for number in sorted(set(map(int, numbers)))]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("wheel", metavar="FILE.whl|VERSION")
    parser.add_argument("--platform", choices=["linux-64", "win-64"], default="linux-64")
    parser.add_argument("--distribution", default="tensorflow")
    options = parser.parse_args()
    if options.wheel.endswith(".whl"):
        with zipfile.ZipFile(options.wheel) as wheel:
            print(row(wheel, Path(options.wheel).name))
        return
    with Sources(Network().settings()) as sources:
        files = sources.index.project(options.distribution).releases.get(Version(options.wheel), [])
    target = Target(PLATFORMS[options.platform], Version("3"))
    fitting = [f for f in files if any(target.accepts_platform(tag.platform) for tag in f.tags)]
    if not fitting:
        raise SystemExit(
            f"{options.distribution} {options.wheel} has no wheel for {options.platform}"
        )
    with RemoteZip(fitting[0].url, support_suffix_range=False) as wheel:
        print(row(wheel, fitting[0].name))


if __name__ == "__main__":
    main()
