"""The options that narrow the choice of a stack, shared by `lock` and `matrix`."""

import functools
from collections.abc import Callable
from typing import Any

import click

from tfresolve.cli import host
from tfresolve.inputs import options
from tfresolve.request import Request

_OPTIONS = (
    click.option(
        "--gpu/--cpu", default=None, help="Default: a GPU if the request names one or CUDA."
    ),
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
)


def stack_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and passes them on as the `Request` that they begin, `base`."""

    @functools.wraps(command)
    def bundled(**given: Any) -> Any:
        take = given.pop
        platforms = map(options.platform, take("platforms") or [host.platform_name()])
        base = Request(
            platforms=tuple(sorted(set(platforms))),
            gpu=take("gpu"),
            python=options.number("--python", take("python"), "3.10", (1, 3)),
            cuda=options.number("--cuda", take("cuda"), "11.2"),
            cudnn=options.number("--cudnn", take("cudnn"), "8.1"),
            hardware=options.hardware(
                take("driver"),
                take("gpu_model"),
                take("compute_capability"),
                take("glibc"),
                avx=not take("no_avx"),
            ),
        )
        if base.gpu is False and (base.cuda or base.cudnn):
            raise click.UsageError("--cpu can't go with --cuda or --cudnn; leave one out.")
        return command(base=base, **given)

    for option in reversed(_OPTIONS):
        bundled = option(bundled)
    return bundled
