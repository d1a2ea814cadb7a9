"""The values of `lock`'s options, checked and put in their normal form."""

import datetime
import difflib
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tfresolve.errors import InputError
from tfresolve.files import is_plain_name
from tfresolve.inputs.declared import pip_spec
from tfresolve.knowledge import cards
from tfresolve.request import Hardware
from tfresolve.sources.addresses import is_address, without_secrets
from tfresolve.target import PLATFORMS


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


def check_specs(typed: Sequence[str]) -> None:
    """For two slips that would pass as the names of packages."""
    for before, text in zip(["NAME", *typed], typed, strict=False):
        if re.fullmatch(r"[^@]*\.(txt|ya?ml|toml|cfg)|Pipfile|setup\.py", text):
            raise InputError(f"{text} looks like a file", hint=f"read it with -f {text}")
        if re.fullmatch(r"\d+(\.\d+)+", text):
            raise InputError(f"{text} looks like a version", hint=f'write "{before}=={text}"')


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
    if card := cards.find(text):
        return card
    raise InputError(
        f"{text!r} isn't a card that tfresolve knows",
        details=[f"the nearest are {', '.join(cards.nearest(text))}"],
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
    command = ["git", "--literal-pathspecs", "log", "-1", "--format=%ct", "--", file.name]
    try:
        done = subprocess.run(command, cwd=file.parent, capture_output=True, timeout=20)
        moment = datetime.datetime.fromtimestamp(int(done.stdout), datetime.UTC)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return moment.date().isoformat()
