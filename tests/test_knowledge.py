"""The tables in constraints/ are whole, and agree with each other."""

import pytest
from packaging.version import Version

from tfresolve.knowledge import bounds, drivers, stacks, suppliers, tables

SERIES = ["0.12", *(f"1.{n}" for n in range(16)), *(f"2.{n}" for n in range(23))]


def test_every_series_is_there():
    assert stacks.known_series()[: len(SERIES)] == SERIES


@pytest.mark.parametrize("name", stacks.known_series())
def test_a_series_has_builds_that_can_be_supplied_and_proven_versions(name):
    release = Version(name)
    platforms = {build.platform for build in stacks.series_of(release).gpu}
    assert platforms == ({"linux-64", "win-64"} if release <= Version("2.10") else {"linux-64"})
    for build in stacks.series_of(release).gpu:
        assert build.cuda in build.loads.cuda
        assert build.cudnn in build.loads.cudnn
        assert str(drivers.toolkit(build.cuda).cuda) == build.cuda
        assert suppliers.conda_set(build.cuda)
        assert any("cudnn" in library for library in build.libraries)
        assert build.source.endswith(".whl")
    assert "numpy" in bounds.proven_versions(release)
    assert len(bounds.companions_of(release)) == len(tables.table("companions"))


@pytest.mark.parametrize("bound", bounds.all_bounds(), ids=lambda b: f"{b.when} {b.need}")
def test_a_bounds_source_lies_beyond_it(bound):
    pins = dict(spec.split("==") for spec in bound.source.split() if "==" in spec)
    assert pins
    if bound.need.specifier:
        assert pins[bound.need.name] not in bound.need.specifier
