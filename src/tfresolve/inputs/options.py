"""The values of `lock`'s options, checked and put in their normal form."""

import datetime
import difflib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict, get_args

from tfresolve.errors import InputError
from tfresolve.files import is_plain_name
from tfresolve.inputs import direct
from tfresolve.inputs.declared import pip_spec
from tfresolve.inputs.text import relative
from tfresolve.knowledge import gpus
from tfresolve.model.request import CudaFrom, Hardware, Request, Spec
from tfresolve.model.target import PLATFORMS
from tfresolve.model.urls import is_address, without_secrets


class Options(TypedDict, total=False):
    """As on the command line, but for the plurals."""

    files: Sequence[str | os.PathLike[str]]
    conda: Sequence[str]
    gpu: bool | None
    platforms: Sequence[str]
    python: str
    cuda: str
    cudnn: str
    cuda_from: CudaFrom
    driver: str
    gpu_model: str
    compute_capability: str
    glibc: str
    no_avx: bool
    as_of: str
    overrides: Sequence[str]
    relax: bool
    jupyter: bool
    name: str
    channels: Sequence[str]
    extra_index_urls: Sequence[str]
    find_links: Sequence[str]


def flags(specs: Sequence[str], given: Options, root: Path = Path()) -> Request:
    """What has no order is sorted, so that it can't change the lock. Paths will start at `root`."""
    if unknown := sorted(given.keys() - Options.__annotations__.keys()):
        raise TypeError(f"there is no option {unknown[0]!r}")
    for key, value in given.items():
        if Options.__annotations__[key] is str and not isinstance(value, str):
            raise TypeError(f"{key} takes text, not {value!r}")

    def listed(key: str) -> tuple[Any, ...]:
        value: Any = given.get(key, ())
        return (value,) if isinstance(value, str | os.PathLike) else tuple(value)

    request = Request(
        platforms=tuple(sorted(set(map(platform, listed("platforms"))))),
        name=lock_name(given.get("name", "")),
        pip=typed_specs(specs, root),
        conda=tuple(map(Spec, sorted(set(listed("conda"))))),
        overrides=tuple(sorted(map(override, listed("overrides")))),
        gpu=given.get("gpu"),
        python=number("--python", given.get("python", ""), "3.10", (1, 3)),
        cuda=number("--cuda", given.get("cuda", ""), "11.2"),
        cudnn=number("--cudnn", given.get("cudnn", ""), "8.1"),
        cuda_from=supplier(given.get("cuda_from", "auto")),
        hardware=hardware(
            given.get("driver", ""),
            given.get("gpu_model", ""),
            given.get("compute_capability", ""),
            given.get("glibc", ""),
            avx=not given.get("no_avx"),
        ),
        as_of=given.get("as_of", ""),
        jupyter=given.get("jupyter", False),
        channels=listed("channels"),
        extra_indexes=listed("extra_index_urls"),
        find_links=listed("find_links"),
        relax=given.get("relax", False),
        files=tuple(Path(file).as_posix() for file in listed("files")),
    )
    check_device(request)
    return request


def check_device(request: Request) -> None:
    if request.gpu is False and (request.cuda or request.cudnn):
        raise InputError("--cpu can't go with --cuda or --cudnn", hint="leave one out")


def supplier(text: CudaFrom) -> CudaFrom:
    if text not in get_args(CudaFrom):
        raise InputError(
            f"{text!r} isn't a value for --cuda-from",
            hint=f"choose from {', '.join(get_args(CudaFrom))}",
        )
    return text


def platform(text: str) -> str:
    name = text.strip().lower()
    if name in PLATFORMS:
        return name
    nearest = difflib.get_close_matches(name, PLATFORMS, 1, cutoff=0.3)
    raise InputError(
        f"{text!r} isn't a platform",
        details=[f"the platforms are {', '.join(PLATFORMS)}"],
        hint=f"did you mean {nearest[0]}?" if nearest else "choose one of them",
    )


def number(option: str, text: str, example: str, parts: tuple[int, int] = (1, 4)) -> str:
    """A dotted number with that many parts, or the empty string."""
    least, most = parts
    if text and not re.fullmatch(rf"[0-9]{{1,6}}(\.[0-9]{{1,6}}){{{least - 1},{most - 1}}}", text):
        raise InputError(f"{text!r} isn't a value for {option}", hint=f"write it like {example}")
    return text


def typed_specs(typed: Sequence[str], root: Path) -> tuple[Spec, ...]:
    """Refuses two slips that would pass as the names of packages."""
    for before, text in zip(["NAME", *typed], typed, strict=False):
        if re.fullmatch(r"[^@]*\.(txt|ya?ml|toml|cfg)|Pipfile|setup\.py", text):
            raise InputError(f"{text} looks like a file", hint=f"read it with -f {text}")
        if re.fullmatch(r"\d+(\.\d+)+", text):
            raise InputError(f"{text} looks like a version", hint=f'write "{before}=={text}"')
    return tuple(map(Spec, sorted({direct.portable(line, root) for line in typed})))


def override(text: str) -> str:
    if "@" in pip_spec(text).text:
        raise InputError(
            "--override takes versions, not an address", hint="give the address as a SPEC"
        )
    return pip_spec(text).text


def lock_name(text: str) -> str:
    if text and not is_plain_name(text):
        raise InputError(
            f"{text!r} can't name a lock, as it becomes a folder's name",
            hint="use letters, digits, '-', '_' and '.', and no name that Windows reserves",
        )
    return text


def address(option: str, text: str) -> str:
    if text and not is_address(text):
        raise InputError(
            f"{without_secrets(text)!r} isn't an address for {option}",
            hint="start it with https://, http:// or file://",
        )
    return text


def link(place: str) -> str:
    if "://" in place:
        return address("--find-links", place)
    if not Path(place).is_dir():
        raise InputError(f"there is no folder {place} to find links in", hint="correct the path")
    return relative(Path(place))


def channel(text: str) -> str:
    if not (is_address(text) or re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", text)):
        raise InputError(
            f"{without_secrets(text)!r} isn't a channel",
            hint="give its name, or an address that starts with https:// or file://",
        )
    return text.rstrip("/")


def hardware(driver: str, gpu_model: str, capability: str, glibc: str, avx: bool) -> Hardware:
    if short := re.fullmatch(r"(?:sm_?)?([0-9]{1,2})([0-9])", capability):
        capability = f"{short[1]}.{short[2]}"
    number("--compute-capability", capability, "8.6", (2, 2))
    if re.fullmatch(r"[0-9]{1,2}\.[0-9]", driver):
        raise InputError(
            f"{driver} looks like a CUDA version, and not a driver's",
            hint="give what nvidia-smi shows after 'Driver Version', such as 535.104.05",
        )
    if gpu_model:
        gpu_model, known = _card(gpu_model)
        if capability not in ("", known):
            raise InputError(
                f"the {gpu_model} has compute capability {known}, not {capability}",
                hint="give only one of --gpu-model and --compute-capability",
            )
        capability = known
    return Hardware(
        number("--driver", driver, "535.104.05"),
        gpu_model,
        capability,
        number("--glibc", glibc, "2.17", (2, 2)),
        avx,
    )


def _card(text: str) -> tuple[str, str]:
    if card := gpus.find(text):
        return card
    raise InputError(
        f"{text!r} isn't a card that tfresolve knows",
        details=[f"the nearest are {', '.join(gpus.nearest(text))}"],
        hint="use --compute-capability; `nvidia-smi --query-gpu=compute_cap --format=csv` shows it",
    )


def date(text: str, files: Sequence[Path]) -> str:
    if text != "git":
        try:
            return datetime.date.fromisoformat(text).isoformat() if text else ""
        except ValueError:
            raise InputError(
                f"{text!r} isn't a value for --as-of", hint="write it like 2019-05-01, or say git"
            ) from None
    dates = [last_commit_date(file) for file in files]
    if not dates or not all(dates):
        raise InputError(
            "--as-of git needs an input file that is committed to git",
            hint="name such a file with -f, or give the date itself",
        )
    return max(dates)


def last_commit_date(file: Path) -> str:
    """Empty where git, the repository or the commit is missing."""
    import subprocess  # Slow to import, and `check` comes this way.

    command = ["git", "--literal-pathspecs", "log", "-1", "--format=%ct", "--", file.name]
    try:
        done = subprocess.run(command, cwd=file.parent, capture_output=True, timeout=20)
        moment = datetime.datetime.fromtimestamp(int(done.stdout), datetime.UTC)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return moment.date().isoformat()
