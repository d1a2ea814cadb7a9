"""The keys of `tfresolve.lock`, in order. They are a released format, whatever the fields' names.

A field that isn't listed here is neither written nor read. A lock is written in the oldest format
that has all its keys, so that older releases of tfresolve open as many locks as they can.
"""

from tfresolve.lock.model import Cuda, Decision, Lock, LockedStack
from tfresolve.model.machine import Hardware, MachineNeeds
from tfresolve.model.packages import CondaPackage, PipPackage
from tfresolve.model.request import DEFAULT_CHANNEL, Change, Input, Options, Request
from tfresolve.model.specs import CondaSpec, PipSpec, Spec
from tfresolve.records import Key, Schema, keys

_SPEC = keys("text origin platforms near inferred")
_OPTIONS = [
    *keys("overrides gpu python cuda cudnn cuda-from hardware as-of jupyter"),
    Key("channels", "channels", default=(DEFAULT_CHANNEL,)),
    *keys("extra-indexes find-links relax"),
]

_FORMAT_1: Schema = {
    Lock: keys(
        "name platform warnings input request stack machine decisions conda pip build-tools"
    ),
    Input: keys("flags says"),
    Options: [*keys("platforms name pip conda"), *_OPTIONS, *keys("files")],
    Request: [
        *keys("platforms name pip conda constraints"),
        *_OPTIONS,
        *keys("variables files root changes"),
    ],
    Spec: _SPEC,
    PipSpec: _SPEC,
    CondaSpec: _SPEC,
    Change: keys("reason what"),
    Hardware: keys("driver gpu-model compute-capability glibc avx"),
    LockedStack: keys("tensorflow distribution python gpu gpu-packages cuda"),
    Cuda: keys("supplier version cudnn loads-cuda loads-cudnn libraries import-needs"),
    MachineNeeds: keys("driver compute-capability glibc macos avx"),
    Decision: keys("subject choice supplier reason"),
    CondaPackage: keys(
        "name version build build-number channel subdir file sha256 md5 size noarch depends "
        "constrains provides held-by"
    ),
    PipPackage: keys(
        "name version index url revision file sha256 requires-python extras requires built-with "
        "held-by"
    ),
}

_NEW_OPTIONS = keys("compat-v1 tensorflow cpu-only torch-index groups extras python-path")
_NEW_IN_FORMAT_2: Schema = {
    Options: _NEW_OPTIONS,
    Request: [
        *_NEW_OPTIONS,
        *keys("no-index replaces-pypi prereleases only-binary no-binary local-projects editable"),
    ],
    LockedStack: keys("version"),
    Spec: keys("index group"),
    PipSpec: keys("index group"),
    CondaSpec: keys("index group"),
}

SCHEMAS: dict[int, Schema] = {
    1: _FORMAT_1,
    2: {
        kind: [*_FORMAT_1.get(kind, ()), *_NEW_IN_FORMAT_2.get(kind, ())]
        for kind in (*_FORMAT_1, *_NEW_IN_FORMAT_2)
    },
}
NEWEST_FORMAT = max(SCHEMAS)
