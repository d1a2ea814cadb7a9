import subprocess
import sys

import pytest

pytestmark = [pytest.mark.real, pytest.mark.long]

NO_NETWORK = ["unshare", "--net", "--map-root-user"]


def test_a_bundle_with_sdists_verifies_and_installs_by_its_script_with_no_network(project, peers):
    if subprocess.run([*NO_NETWORK, "true"]).returncode:
        pytest.skip("needs network namespaces")
    project.lock("tensorflow==1.15.5", "--cpu")
    project.tfresolve("fetch", "cpu", "--to", "bundle")
    assert list(project.folder.glob("bundle/gast-*.tar.gz"))
    empty = {"TFRESOLVE_CACHE_DIR": str(project.folder / "empty"), "HOME": str(project.folder)}
    verify = [sys.executable, "-m", "tfresolve", "verify", "--offline", "--find-links", "bundle"]
    assert "passed   compute" in project.call(*NO_NETWORK, *verify, **empty)

    script = ["sh", "bundle/install-cpu-linux-64.sh", "env"]
    project.call(*NO_NETWORK, *script, CONDA_EXE=str(peers / "conda"), **empty)
    version = "import gast, tensorflow; print(tensorflow.__version__)"
    assert project.call(project.prefix / "bin/python", "-c", version).strip() == "1.15.5"
