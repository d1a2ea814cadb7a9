import io
import sys
from pathlib import Path

import pytest

from tfresolve.knowledge.messages import known_messages
from tfresolve.verify.diagnose import diagnose

LOG = """\
2021-01-01 W dso_loader.cc:60] Could not load dynamic library 'libcusolver.so.10'; dlerror: x
2021-01-01 I successful NUMA node read from SysFS had negative value (-1)
2021-01-01 I successful NUMA node read from SysFS had negative value (-1), again
Epoch 1/10
"""


@pytest.mark.parametrize("message", known_messages(), ids=lambda message: message.example[:50])
def test_each_example_is_explained_by_its_own_row(message):
    (finding,) = diagnose([message.example])
    assert finding.cause.startswith(message.cause.partition("{")[0])
    assert finding.fix.startswith(message.fix.partition("{")[0])
    assert finding.harmless == (not message.fix)


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("ImportError: libcudnn.so.6: cannot open shared", "cuDNN 6.0, for TensorFlow 1.3 to 1.4"),
        (
            "libcublas.so.10.0: cannot open shared object file",
            "CUDA 10.0, for TensorFlow 1.13 to 2.0",
        ),
        ("Could not load dynamic library 'cudart64_101.dll'", "CUDA 10.1"),
        ("Could not load dynamic library 'libcuda.so.1'", "driver"),
        ("Could not load dynamic library 'libnvinfer.so.7'", "optional"),
        ("Loaded runtime CuDNN library: 7.4.2 but source was compiled with: 7.6.0.", "7.6.0"),
    ],
)
def test_other_versions_of_a_message_match_too(line, says):
    assert says in diagnose([line + " object file"])[0].cause


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_log_is_read_from_a_file_or_from_a_pipe(user, monkeypatch, encoding):
    content = f"é\n{LOG}".replace("\n", "\r\n").encode(encoding)
    Path("log").write_bytes(content)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    for source in ("log", "-"):
        findings = user("doctor", "--log", source, "--json").json["findings"]
        assert [finding["harmless"] for finding in findings] == [False, True]


def test_a_log_with_nothing_known_says_so(user):
    Path("log").write_text("Epoch 1/10\n")
    assert "No message there" in user("doctor", "--log", "log").out
    assert "can't read absent" in user("doctor", "--log", "absent", code=2).err


def test_a_log_is_answered_with_the_releases_that_have_a_name(user):
    Path("log").write_text("AttributeError: module 'numpy' has no attribute 'asscalar'\n")
    (finding,) = user("doctor", "--log", "log", "--json").json["findings"]
    assert list(finding) == ["line", "cause", "fix", "harmless", "repairs"]
    assert "<1.23" in finding["repairs"][0]["requirement"]
    assert finding["repairs"][0]["adds"] is False
