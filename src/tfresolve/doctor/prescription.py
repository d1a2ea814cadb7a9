"""The lock command that fits a machine, worked out from `constraints/` alone."""

from dataclasses import dataclass

from packaging.version import Version

from tfresolve.knowledge import stacks
from tfresolve.model.machine import Computer
from tfresolve.model.target import PLATFORMS
from tfresolve.resolve import hardware
from tfresolve.resolve.needs import Obstacle
from tfresolve.resolve.wishes import NO_WISHES


@dataclass(frozen=True)
class Prescription:
    command: str
    remark: str


def prescribe(computer: Computer) -> Prescription:
    if computer.platform not in PLATFORMS:
        return Prescription("tfresolve lock --platform P", "no official wheel runs on this machine")
    if stacks.platform_facts(computer.platform).gpu_plugin:
        return Prescription("tfresolve lock --gpu", "it uses the GPU through Metal")
    if not computer.cards:
        return Prescription("tfresolve lock --cpu --this-machine", "no NVIDIA card is in sight")
    for series in reversed(stacks.known_series()):
        if _fits(Version(series), computer):
            remark = f"the card and the driver allow TensorFlow up to {series}"
            return Prescription("tfresolve lock --gpu --this-machine", remark)
    remark = "no official build can use this card with this driver"
    return Prescription("tfresolve lock --cpu --this-machine", remark)


def _fits(release: Version, computer: Computer) -> bool:
    platform = PLATFORMS[computer.platform]
    build = stacks.series_of(release).cuda_build(platform.name, release)
    try:
        hardware.check_processor(computer.hardware, platform, release)
        if build:
            hardware.cuda_choices(build, release, NO_WISHES, computer.hardware, platform)
    except Obstacle:
        return False
    return build is not None
