"""Runs one step of `verify` for TensorFlow, in the locked environment, as a JSON file describes.

It needs nothing but TensorFlow, and tests each release for features, not for its version. The
outcome goes to a file, since TensorFlow writes to both streams.
"""

import ctypes
import glob
import importlib
import json
import os
import sys
import traceback

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

WINDOWS = os.name == "nt"
CPU = "/cpu:0"
NO_DEVICE = 100


class Failed(Exception):
    """A check ran to its end, and found something wrong."""


def expect(condition, complaint):
    # type: (Any, str) -> None
    if not condition:
        raise Failed(complaint)


def load(name):
    # type: (str) -> Any
    return importlib.import_module(str(name))


def is_eager(tf):
    # type: (Any) -> bool
    return hasattr(tf, "executing_eagerly") and bool(tf.executing_eagerly())


def evaluate(tf, device, build):
    # type: (Any, str, Callable[[], Any]) -> Any
    """Return the value of `build()`, computed on exactly that device."""
    if is_eager(tf):
        tf.config.set_soft_device_placement(False)
        with tf.device(device):
            result = build()
        placed = result.device.lower().replace("device:", "")
        expect(placed.endswith(device), "asked for %s, but it ran on %s" % (device, result.device))
        return result.numpy()
    config = tf.ConfigProto(allow_soft_placement=False)
    config.gpu_options.allow_growth = True
    with tf.Graph().as_default():
        with tf.device(device):
            result = build()
        with tf.Session(config=config) as session:
            return session.run(result, FEEDS.pop() if FEEDS else None)


FEEDS = []  # type: list[dict[Any, Any]]


def inputs(tf, *arrays):
    # type: (Any, *Any) -> list[Any]
    """Return arrays as tensors. A graph gets placeholders, or the CPU would fold the constants."""
    if is_eager(tf):
        return [tf.identity(array) for array in arrays]
    tensors = [tf.placeholder(tf.float32, array.shape) for array in arrays]
    FEEDS.append(dict(zip(tensors, arrays)))
    return tensors


def random(*shape):
    # type: (*int) -> Any
    return load("numpy").random.RandomState(sum(shape)).uniform(-1, 1, shape).astype("float32")


def close(first, second):
    # type: (Any, Any) -> bool
    """Compare arrays loosely, since GPUs from Ampere on multiply with 10-bit mantissas."""
    return first.shape == second.shape and bool(abs(first - second).max() < 0.03)


# The `import` step.


def step_import(job):
    # type: (Any) -> str
    tf = load("tensorflow")
    # 1.4.0rc1 calls itself 1.4.0-rc1, and a post or local release goes by its plain version.
    found = tf.__version__.replace("-", "")
    expect(found in job["versions"], "TensorFlow says that it is %s" % tf.__version__)
    for name in job["modules"]:
        load(name)
    return ", ".join(["tensorflow " + tf.__version__] + job["modules"])


# The `compute` step. A check returns False where the release lacks the feature.


def check_op(tf):
    # type: (Any) -> bool
    a, b = random(8, 5), random(5, 3)
    product = evaluate(tf, CPU, lambda: tf.matmul(*inputs(tf, a, b)))
    expect(close(product, (a[:, :, None] * b).sum(axis=1)), "a matrix product is wrong")
    return True


def check_training(tf):
    # type: (Any) -> bool
    """Train, save and restore a weight. From 0, a step of 0.25 down (w - 3)^2 leads to 1.5."""
    path = os.path.abspath("saved")
    if is_eager(tf):
        model = tf.Module()
        model.weight = tf.Variable(0.0)
        with tf.GradientTape() as tape:
            loss = tf.square(model.weight - 3.0)
        model.weight.assign_sub(0.25 * tape.gradient(loss, model.weight))
        tf.saved_model.save(model, path)
        restored = tf.saved_model.load(path).weight.numpy()
    else:
        with tf.Graph().as_default():
            weight = tf.Variable(0.0)
            step = tf.train.GradientDescentOptimizer(0.25).minimize(tf.square(weight - 3.0))
            saver = tf.train.Saver()
            with tf.Session() as session:
                session.run(tf.global_variables_initializer())
                session.run(step)
                saver.save(session, path)
            with tf.Session() as session:
                saver.restore(session, path)
                restored = session.run(weight)
    expect(abs(restored - 1.5) < 1e-5, "a trained and saved weight is %s, not 1.5" % restored)
    return True


def halved_below_ten(x):
    # type: (Any) -> Any
    while x[0] > 10:
        x = x / 2.0
    return x


def check_autograph(tf):
    # type: (Any) -> bool
    if not hasattr(getattr(tf, "autograph", None), "to_graph"):
        return False
    converted = tf.autograph.to_graph(halved_below_ten)
    if is_eager(tf):
        converted = tf.function(converted, autograph=False)
    result = evaluate(tf, CPU, lambda: converted(tf.constant([48.0])))
    expect(result[0] == 6, "a converted loop gives %s, not 6" % result[0])
    return True


def small_model(tf, layer):
    # type: (Any, Any) -> Any
    start = tf.keras.layers.Input(shape=(4, 3))
    return tf.keras.models.Model(start, tf.keras.layers.Dense(1)(layer(start)))


def check_lstm(tf):
    # type: (Any) -> bool
    if not hasattr(tf, "keras"):
        return False
    model = small_model(tf, tf.keras.layers.LSTM(4))
    model.compile(optimizer="sgd", loss="mse")
    x = random(16, 4, 3)
    history = model.fit(x, x[:, 0, :1] + 2, batch_size=16, epochs=5, verbose=0).history
    expect(history["loss"][-1] < history["loss"][0], "an LSTM's loss doesn't fall")
    return True


def check_h5(tf):
    # type: (Any) -> bool
    site = os.path.dirname(os.path.dirname(load("numpy").__file__))
    if not hasattr(tf, "keras") or not os.path.isdir(os.path.join(site, "h5py")):
        return False
    model, x = small_model(tf, tf.keras.layers.Flatten()), random(2, 4, 3)
    model.save("model.h5")
    loaded = tf.keras.models.load_model("model.h5")
    expect(close(loaded.predict(x), model.predict(x)), "a model from .h5 predicts otherwise")
    return True


COMPUTE = (
    ("an op", check_op),
    ("a saved training step", check_training),
    ("AutoGraph", check_autograph),
    ("an LSTM", check_lstm),
    (".h5", check_h5),
)


def step_compute(job):
    # type: (Any) -> str
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    tf = load("tensorflow")
    done = []
    for name, check in COMPUTE:
        job["during"] = name
        if check(tf):
            done.append(name)
    return ", ".join(done)


# The `libraries` step.


def path_of(library, name):
    # type: (Any, str) -> str
    """Return the file from which a library was loaded."""
    if WINDOWS:
        buffer = ctypes.create_unicode_buffer(32768)
        kernel = getattr(ctypes, "windll").kernel32  # noqa: B009
        kernel.GetModuleFileNameW(ctypes.c_void_p(library._handle), buffer, len(buffer))
        return str(buffer.value)
    # A handle is glibc's `link_map`, whose second field is the file's name.
    path = ctypes.cast(library._handle, ctypes.POINTER(ctypes.c_char_p))[1] or name
    return path if isinstance(path, str) else path.decode(sys.getfilesystemencoding())


def version_of(library, name):
    # type: (Any, str) -> str
    """Return a library's version: the product's for cuDNN and the runtime, or else its own."""
    if "cudnn" in name:
        library.cudnnGetVersion.restype = ctypes.c_size_t
        number = library.cudnnGetVersion()
        major, rest = divmod(number, 10000 if number >= 90000 else 1000)
        return "%d.%d.%d" % (major, rest // 100, rest % 100)
    value = ctypes.c_int()
    if "cudart" in name:
        # Old runtimes answer only where there is a driver.
        known = library.cudaRuntimeGetVersion(ctypes.byref(value)) == 0
        return "%d.%d" % (value.value // 1000, value.value % 1000 // 10) if known else ""
    stem = name.replace("lib", "", 1).partition(".")[0].partition("64_")[0]
    getter = getattr(library, stem + "GetProperty", None)
    parts = []
    for index in range(3):
        if getter and getter(index, ctypes.byref(value)) == 0:
            parts.append(str(value.value))
    return ".".join(parts)


def load_parts_of_cudnn(path):
    # type: (str) -> None
    """Load cuDNN's other libraries. From version 8 it loads them only at the first convolution."""
    folder, name = os.path.split(path)
    start, ending = (name[:5], name[5:]) if WINDOWS else (name[:8], name[8:])
    for part in sorted(glob.glob(os.path.join(folder, start + "_*" + ending))):
        ctypes.CDLL(part)


def step_libraries(job):
    # type: (Any) -> Any
    load("_tfresolve_cuda").prepare()
    found = {}  # type: dict[str, Any]
    for name in map(str, job["libraries"]):
        try:
            library = ctypes.CDLL(name)
            path = os.path.realpath(path_of(library, name))
            if "cudnn" in name:
                load_parts_of_cudnn(path_of(library, name))
        except OSError as error:
            found[name] = {"error": str(error)}
            continue
        prefix = os.path.normcase(os.path.realpath(sys.prefix)) + os.sep
        inside = os.path.normcase(path).startswith(prefix)
        found[name] = {"path": path, "version": version_of(library, name), "inside": inside}
    return found


# The `gpu` step.


def step_driver(job):
    # type: (Any) -> str
    """Return "absent", "no gpu" or "present". A broken driver counts as present."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if WINDOWS else "libcuda.so.1")
    except OSError:
        return "absent"
    return "no gpu" if driver.cuInit(0) == NO_DEVICE else "present"


def matmul(tf):
    # type: (Any) -> Any
    return tf.matmul(*inputs(tf, random(64, 48), random(48, 32)))


def convolution(tf):
    # type: (Any) -> Any
    images, kernel = inputs(tf, random(2, 16, 16, 4), random(3, 3, 4, 8))
    return tf.nn.conv2d(images, kernel, [1, 1, 1, 1], "SAME")


def xla_step(tf):
    # type: (Any) -> Any
    def fused(x):
        # type: (Any) -> Any
        return tf.exp(tf.sin(x)) * x  # On a GPU these come from libdevice.

    x = inputs(tf, random(32, 32))[0]
    if not is_eager(tf):
        with tf.contrib.compiler.jit.experimental_jit_scope():
            return fused(x)
    for option in ("jit_compile", "experimental_compile"):
        try:
            compiled = tf.function(fused, autograph=False, **{option: True})
        except TypeError:
            continue
        return compiled(x)
    return tf.function(lambda: tf.xla.experimental.compile(fused, [x])[0], autograph=False)()


def local_devices(tf):
    # type: (Any) -> list[Any]
    return list(load("tensorflow.python.client.device_lib").list_local_devices())


def has_xla(tf):
    # type: (Any) -> bool
    if hasattr(tf.test, "is_built_with_xla"):
        return bool(tf.test.is_built_with_xla())
    return any(device.device_type == "XLA_CPU" for device in local_devices(tf))


def step_gpu(job):
    # type: (Any) -> str
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    tf = load("tensorflow")
    kind = str(job["device"])
    devices = [device for device in local_devices(tf) if device.device_type == kind]
    expect(devices, "TensorFlow lists no " + kind)
    operations = [("a matmul", matmul), ("a convolution", convolution)]
    if has_xla(tf) and job["xla"]:
        operations.append(("an XLA step", xla_step))
    for index in range(len(devices)):
        device = "/%s:%d" % (kind.lower(), index)
        for name, operation in operations:
            job["during"] = "%s on %s" % (name, device)
            result, reference = (evaluate(tf, d, lambda: operation(tf)) for d in (device, CPU))  # noqa: B023
            expect(close(result, reference), "the result differs from the CPU's")
    names = ", ".join(name for name, _ in operations)
    return "%s on %d %s%s" % (names, len(devices), kind, "s" * (len(devices) > 1))


# What `doctor` asks of any environment.


def step_survey(job):
    # type: (Any) -> Any
    try:
        tf = load("tensorflow")
    except ImportError as error:
        if str(error).replace("'", "") == "No module named tensorflow":
            return None
        raise
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    site = os.path.dirname(os.path.dirname(tf.__file__))
    records = [name for name in os.listdir(site) if name.endswith("-info")]
    return {
        "version": tf.__version__,
        "cuda": bool(tf.test.is_built_with_cuda()),
        "gpus": sum(device.device_type == "GPU" for device in local_devices(tf)),
        "distributions": [name.split("-")[0].replace("_", "-") for name in records],
    }


def main():
    # type: () -> None
    with open(sys.argv[1]) as stream:
        job = json.load(stream)
    del sys.path[0]  # This file's folder.
    try:
        outcome = {"result": globals()["step_" + job["step"]](job)}
    except Exception as error:
        traceback.print_exc()
        lines = traceback.format_exception_only(type(error), error)[-1].strip().splitlines()
        reason = str(error) if isinstance(error, Failed) else lines[0]
        outcome = {"failure": "%s: %s" % (job["during"], reason) if "during" in job else reason}
    with open("outcome.json", "w") as stream:
        json.dump(outcome, stream)


if __name__ == "__main__":
    main()
