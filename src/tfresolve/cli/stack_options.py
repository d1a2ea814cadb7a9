"""The options that narrow the choice of a stack, shared by `lock` and `matrix`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import click

from tfresolve.cli import host, survey
from tfresolve.errors import InputError
from tfresolve.inputs import options
from tfresolve.knowledge import stacks
from tfresolve.request import Request

_OPTIONS = (
    click.option("--gpu", is_flag=True, help="Default: if the request names a GPU build or CUDA."),
    click.option("--cpu", is_flag=True, help="Lock for the CPU alone."),
    click.option(
        "--platform", "platforms", metavar="P", multiple=True, help="Repeatable. Default: this one."
    ),
    click.option("--python", metavar="X.Y", default="", help="Default: the newest that solves."),
    click.option("--cuda", metavar="X.Y", default="", help="Choose a TensorFlow for this CUDA."),
    click.option("--cudnn", metavar="X.Y", default="", help="Choose a TensorFlow for this cuDNN."),
    click.option("--driver", metavar="V", default="", help="The target's NVIDIA driver."),
    click.option("--gpu-model", metavar="NAME", default="", help="The target's card."),
    click.option(
        "--compute-capability", metavar="X.Y", default="", help="That of the target's card."
    ),
    click.option("--glibc", metavar="X.Y", default="", help="The target's C library."),
    click.option("--no-avx", is_flag=True, help="The target's processor lacks AVX."),
    click.option("--this-machine", is_flag=True, help="Read those five from this machine."),
)


def stack_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def request_from(given: Mapping[str, Any]) -> Request:
    """The request that these options begin."""
    platforms = map(options.platform, given["platforms"] or [host.platform_name()])
    request = Request(
        platforms=tuple(sorted(set(platforms))),
        gpu=False if given["cpu"] else given["gpu"] or None,
        python=options.number("--python", given["python"], "3.10", (1, 3)),
        cuda=options.number("--cuda", given["cuda"], "11.2"),
        cudnn=options.number("--cudnn", given["cudnn"], "8.1"),
        hardware=options.hardware(
            given["driver"],
            given["gpu_model"],
            given["compute_capability"],
            given["glibc"],
            avx=not given["no_avx"],
        ),
    )
    if given["cpu"] and (given["gpu"] or request.cuda or request.cudnn):
        raise click.UsageError("--cpu can't go with --gpu, --cuda or --cudnn; leave one out.")
    return _for_this_machine(request) if given["this_machine"] else request


def _for_this_machine(request: Request) -> Request:
    """A flag that is given beside it wins."""
    computer = survey.this_computer()
    found, given = computer.hardware, request.hardware
    has_gpu = computer.cards or stacks.platform_facts(computer.platform).gpu_plugin
    if request.gpu and not has_gpu and not given.compute_capability:
        raise InputError(
            "--this-machine finds no NVIDIA card here",
            details=[computer.driver_fault],
            hint="run it on the GPU machine, or describe that one with --gpu-model and --driver",
        )
    card = given if given.compute_capability else found
    hardware = replace(
        card,
        driver=given.driver or found.driver,
        glibc=given.glibc or found.glibc,
        avx=given.avx and found.avx,
    )
    return replace(request, hardware=hardware)
