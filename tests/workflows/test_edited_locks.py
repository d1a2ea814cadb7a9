"""A lock that was edited, merged badly or moved doesn't pass for a good one."""

import dataclasses
import random
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import get_args, get_type_hints

import pytest
from world.sources import HERE

from tfresolve import api
from tfresolve.lock import lockfile
from tfresolve.lock.schema import NEWEST_FORMAT, SCHEMAS

FOLDER = Path("lockfiles/cpu/linux-64")
LOCK = FOLDER / lockfile.FILE_NAME
LINUX = ("--platform", "linux-64")
BOTH = (*LINUX, "--platform", "win-64")

# Any other key of the schema, such as a new one, must be noticed when it is edited.
NO_BEARING_ON_THE_INSTALL = {
    "words for people": "warnings decisions *.held-by request.editable.origin",
    "no project has them": "request.editable.near request.editable.inferred request.editable.index",
    "only locking again reads them": "input request.name request.pip request.conda "
    "request.constraints request.overrides request.gpu request.python request.cuda request.cudnn "
    "request.cuda-from request.hardware request.as-of request.relax request.files request.changes "
    "request.platforms request.no-index request.replaces-pypi request.prereleases "
    "request.only-binary request.no-binary request.cpu-only request.torch-index *.revision",
    "they say why a file was chosen, and its hash chooses it": "*.requires *.requires-python "
    "*.extras *.depends *.constrains *.provides stack.gpu-packages stack.cuda.loads-cuda "
    "stack.cuda.loads-cudnn",
    "only warnings about this machine come of them": "machine",
}
# tfresolve's tables may differ between releases, so `check` can only warn of these.
WARNED_OF = {"stack.cuda.libraries", "stack.cuda.import-needs"}


@pytest.fixture(autouse=True)
def packages(world, user):
    world.tensorflow("2.10.1")
    world.wheel("lib", "1.7.1")
    world.conda("tool", "4.2.1")


def replace_in(paths, old, new):
    for path in paths:
        path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new"), [("lib", "1.7.1", "1.8.0"), ("tool", "4.2.1", "4.3.0")]
)
def test_a_version_that_was_replaced_throughout_is_noticed_and_mended(user, world, name, old, new):
    words = ("lib", "--conda", "tool", *LINUX)
    world.conda("tool", "4.3.0")
    user("lock", "lib", "--conda", "tool==4.2.1", *LINUX)
    user("lock", *words)
    world.wheel("lib", "1.8.0")
    replace_in(FOLDER.iterdir(), old, new)
    said = user("check", code=1).out
    assert f"hash of {name} has the version {old}, where the lock has {new}" in said
    user("lock", *words)
    (package,) = (package for package in lockfile.read(LOCK).packages if package.name == name)
    assert package.version == new
    user("check")
    user("fetch", "--to", "bundle")  # This checks each file against its hash.


def test_locking_again_lists_a_version_that_it_puts_back(user):
    user("lock", "lib", *LINUX)
    replace_in(FOLDER.iterdir(), "1.7.1", "1.8.0")
    assert user.moves("lock", "lib", *LINUX) == {"lib": ("1.8.0", "1.7.1")}


def test_a_machine_that_only_downloaded_the_file_notices_too(user, tmp_path):
    user("lock", "lib", *LINUX)
    shutil.rmtree(tmp_path / "cache")
    user("fetch", "--to", "bundle")
    user("check")
    replace_in(FOLDER.iterdir(), "1.7.1", "1.8.0")
    assert "has the name lib-1.7.1-" in user("check", code=1).out


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('version = "4.2.1"', 'version = "4.3"', "tool-4.2.1-0.tar.bz2 is not tool 4.3 0"),
        ('version = "1.0"', 'version = "1.1"', "colour-1.0.tar.gz is not colour 1.1"),
        ("gpu = false", "gpu = true", "it is for a GPU, but has no CUDA"),
        ('python = "3.10"', 'python = "3.9"', "the request needs python 3.9, but 3.10.22"),
        ('channel = "conda-forge"', 'channel = "other"', "which the request doesn't name"),
        ('{ text = "colour" },', '{ text = "colour" }, { text = "absent" },', "needs absent"),
    ],
)
def test_an_edit_is_noticed_with_no_cache_and_locking_again_mends_it(
    user, world, tmp_path, old, new, says
):
    world.sdist("colour", "1.0")
    words = ("colour", "--conda", "tool", "--python", "3.10", *LINUX)
    user("lock", *words)
    good = LOCK.read_text()
    shutil.rmtree(tmp_path / "cache")
    replace_in([LOCK], old, new)
    assert says in user("check", code=1).out
    user("lock", *words)
    assert LOCK.read_text() == good


@pytest.mark.parametrize(
    ("line", "says"),
    [("absent", "the input needs absent, which isn't locked"), ("lib>=2", "but 1.7.1 is locked")],
)
def test_a_merge_that_took_a_requirement_without_its_package(user, line, says):
    Path("requirements.txt").write_text("lib\n")
    user("lock", *LINUX)
    Path("requirements.txt").write_text(f"lib\n{line}\n")
    replace_in([LOCK], '"pip lib",', f'"pip lib", "pip {line}",')
    assert says in user("check", code=1).out


@pytest.mark.parametrize("damage", [{"depends": ("python >=>3",)}, {"md5": "no hash"}])
def test_a_conda_package_that_cannot_be_read_stops_whatever_needs_it(user, damage):
    user("lock", "--conda", "tool")
    path = Path("lockfiles/cpu", HERE, lockfile.FILE_NAME)
    good = lockfile.read(path)
    rows = tuple(replace(p, **damage) if p.name == "tool" else p for p in good.conda)
    path.write_text(lockfile.render(replace(good, conda=rows)))
    for words in (
        "check",
        "install",
        "run -- python",
        "verify",
        "tree",
        "why tool",
        "fetch --to bundle",
    ):
        assert "tool is no conda package" in user(*words.split(), code=2).err
    assert "tool is no conda package" in user("export", "--format", "explicit", code=2).err
    assert "4.2.1" in user("list").out
    assert "is damaged, so none of its versions is kept" in user("lock", "--conda", "tool").err
    assert lockfile.read(path) == good


def test_a_folder_that_is_named_for_another_platform(user):
    user("lock", *LINUX)
    shutil.copytree(FOLDER, "a copy")
    user("check", "a copy")
    FOLDER.rename(FOLDER.with_name("win-64"))
    assert "is called win-64, but the lock is for linux-64" in user("check", code=1).out


def test_a_folder_that_lost_its_lock(user):
    user("lock", *LINUX)
    user("lock", "--name", "other", *LINUX)
    LOCK.unlink()
    for words in (["check"], ["check", "cpu"], ["verify"]):
        assert "cpu/linux-64 has lost its tfresolve.lock" in user(*words, code=2).err
    user("check", "other")
    (FOLDER / "environment.yml").unlink()  # As git leaves it, on a branch without that lock.
    user("check")


def test_platforms_that_a_merge_has_split(user, world):
    user("lock", *BOTH)
    shutil.copytree(FOLDER, "earlier")
    world.tensorflow("2.11.1")
    user("update")
    shutil.copytree("earlier", FOLDER, dirs_exist_ok=True)
    assert "win-64, which now has TensorFlow 2.11.1 on" in user("check", code=1).out
    user("lock", *BOTH)
    user("check")
    user("add", "lib")
    shutil.copytree("earlier", FOLDER, dirs_exist_ok=True)
    assert "win-64, which now has another request" in user("check", code=1).out


def test_a_platform_that_was_locked_again_alone(user, world):
    user("lock", *BOTH)
    user("lock", "lib", *LINUX)
    assert "linux-64, which has been locked without it since" in user("check").err
    world.tensorflow("2.11.1")
    user("lock", "tensorflow==2.11.1", *LINUX)
    assert "lockfiles/cpu/win-64 is stale" in user("check", code=1).out


def test_a_request_file_that_is_saved_while_add_runs_is_kept(user, world):
    request = Path("tfresolve.toml")
    request.write_text('platforms = ["linux-64"]\ndependencies = ["tensorflow"]\n')
    user("lock")
    saved = request.read_text() + "# Typed meanwhile.\n"
    world.faults["/simple/lib"] = lambda *_: request.write_text(saved) and None
    assert "was changed while this command ran" in user("add", "lib", code=1).err
    assert request.read_text() == saved


# Every key of the schema.


def edits_of(record, chance, where=""):
    """Yield each key below a record, and a copy of the record with only that value changed."""
    for key in SCHEMAS[NEWEST_FORMAT][type(record)]:
        path, value = f"{where}.{key.name}".lstrip("."), getattr(record, key.field)
        if not bears_on_the_install(path) or value is None:
            continue
        if dataclasses.is_dataclass(value):
            edits = edits_of(value, chance, path)
        elif any(map(dataclasses.is_dataclass, get_args(get_type_hints(type(record))[key.field]))):
            edits = edits_of_rows(value, chance, path)
        elif key.name == "built-with" and record.is_wheel:  # It is never built.
            continue
        elif key.name == "extra-indexes":
            edits = [(path, (*value, "https://other.example/simple"))]
        else:
            edits = [(path, changed(value, chance))]
        yield from ((name, replace(record, **{key.field: new})) for name, new in edits)


def edits_of_rows(rows, chance, path):
    """Drop each row. Edit each key in one row, from among those that have a value for it."""
    by_key = {}
    for index, row in enumerate(rows):
        before, after = rows[:index], rows[index + 1 :]
        yield path, before + after
        for name, new in edits_of(row, chance, path):
            has_value = bool(getattr(row, name.rpartition(".")[2].replace("-", "_"), True))
            by_key.setdefault(name, []).append((has_value, chance.random(), (*before, new, *after)))
    yield from ((name, max(found)[2]) for name, found in by_key.items())


def changed(value, chance):
    """Return a value that looks as right as the old one: mostly, one digit is another."""
    if isinstance(value, bool | int):
        return not value if isinstance(value, bool) else value + 1
    if isinstance(value, tuple):
        dropped = chance.choice(value) if value else None
        return tuple(item for item in value if item != dropped) if value else ("other=1",)
    if digits := list(re.finditer(r"\d", value)):
        digit = chance.choice(digits)
        return f"{value[: digit.start()]}{(int(digit[0]) + 1) % 10}{value[digit.end() :]}"
    alternatives = {"": "other", "python": "generic", "conda": "system", "noarch": "win-64"}
    return alternatives.get(value, f"{value}x")


def bears_on_the_install(path):
    exempt = " ".join(NO_BEARING_ON_THE_INSTALL.values()).split()
    return path not in exempt and f"*.{path.rpartition('.')[2]}" not in exempt


def unnoticed_edits(folder, lock, is_noticed):
    path, edits = folder / lockfile.FILE_NAME, list(edits_of(lock, random.Random(13)))
    assert len(edits) > 40
    assert not is_noticed("no edit")
    for key, edited in edits:
        path.write_text(lockfile.render(edited), encoding="utf-8")
        try:
            if not is_noticed(key):
                yield key
        except api.Error:
            pass


def test_check_or_verify_notices_an_edit_of_any_key(world, installable):
    world.conda_python_package("pure", "1.2")
    own = world.wheel("own", "1.0")
    Path(own).write_bytes(world.uploads.pop(own).content)
    Path("setup.py").write_text("setup(name='study')")
    Path("environment.yml").write_text(
        f"variables: {{LEVEL: '2'}}\ndependencies:\n- pure\n- pip: [lib, ./{own}, -e .]\n"
    )
    lock = installable()
    network = api.Network(index_url=world.index_url, conda_mirror=world.channel_url, no_config=True)

    def is_noticed(key):
        if not api.check()[0].ok:
            return True
        # Another name for the same bytes matters only where they aren't installed yet.
        (report,) = api.verify(prefix=key if key.endswith("file") else None, network=network)
        # This TensorFlow can be imported and no more.
        return any(step.status == "failed" for step in report.steps[:2])

    assert list(unnoticed_edits(Path("lockfiles/cpu", HERE), lock, is_noticed)) == []


def test_check_notices_an_edit_of_cuda_or_of_the_build_tools(user, world):
    world.sdist("colour", "1.0")
    world.conda("cudatoolkit", "11.2.2")
    world.conda("cudnn", "8.1.0.77", "cudatoolkit 11.*")
    lock = user.lock("--gpu", "colour")

    def is_noticed(key):
        (verdict,) = api.check()
        return not verdict.ok or (key in WARNED_OF and bool(verdict.warnings))

    # A new hash can't be known offline. The test above has `verify` notice it.
    unnoticed = set(unnoticed_edits(Path("lockfiles/gpu/linux-64"), lock, is_noticed))
    own = ("stack", "build-tools", "pip.built-with")
    assert {key for key in unnoticed if key.startswith(own)} == {"build-tools.sha256"}
