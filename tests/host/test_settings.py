"""pip's and conda's settings are read as pip and conda read them."""

import errno
import os

import pytest
from sources.test_mirrors import configure

from tfresolve.host import configuration
from tfresolve.host.network import Network


@pytest.fixture
def home(folder, tmp_path, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    return tmp_path / "home"


def test_each_place_on_condas_search_path_overrides_those_before(home, tmp_path, monkeypatch):
    variables = {"CONDA_EXE": "root/bin/conda", "XDG_CONFIG_HOME": "xdg", "CONDA_PREFIX": "env"}
    for name, place in {**variables, "CONDARC": "named.yml"}.items():
        monkeypatch.setenv(name, str(home / place))
    places = ["root/.condarc", "root/condarc.d/a.yaml", "root/condarc.d/b.yml", "xdg/conda/condarc"]
    places += [".config/conda/.condarc", ".conda/condarc", ".condarc", "env/.condarc", "named.yml"]
    for place in places:
        configure(tmp_path, place, f"channel_alias: https://lab.example/{place}")
        assert Network().settings().channel_alias == f"https://lab.example/{place}"
    configure(tmp_path, ".condarc", "channel_alias: https://lab.example/last  #!final")
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", "https://lab.example/variable")
    assert Network().settings().channel_alias == "https://lab.example/last"


def test_condas_maps_are_merged_and_their_variables_expanded(home, tmp_path, monkeypatch):
    monkeypatch.setenv("LAB", "https://lab.example")
    configure(tmp_path, ".conda/condarc", "custom_channels:\n a: $LAB/1\n b: $LAB/1")
    configure(tmp_path, ".condarc", "custom_channels:\n b: ${LAB}/2")
    urls = Network().settings().channel_urls
    assert (urls["a"], urls["b"]) == ("https://lab.example/1/a", "https://lab.example/2/b")


@pytest.mark.parametrize("word", ["no", "False", "off", "0", "yes", "truststore"])
def test_condas_words_for_true_and_false_are_no_files(home, tmp_path, word):
    configure(tmp_path, ".conda/condarc", "verify_ssl: lab.pem")
    assert Network().settings().ca_bundle == "lab.pem"
    configure(tmp_path, ".condarc", f"ssl_verify: {word}")
    assert Network().settings().ca_bundle == ""


def test_a_variable_overrides_pips_file_under_either_name(home, tmp_path, monkeypatch):
    configure(tmp_path, "pip.conf", "[global]\ntimeout = 5\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(home / "pip.conf"))
    assert Network().settings().timeout == 5
    monkeypatch.setenv("PIP_DEFAULT_TIMEOUT", "100")
    assert Network().settings().timeout == 100


def test_a_folder_that_may_not_be_entered_holds_no_settings(home, monkeypatch):
    """A container may keep root's HOME for another user. pip and conda pass over it."""
    real_stat = os.stat

    def stat(path, **options):
        if str(path).startswith(f"{home}{os.sep}"):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return real_stat(path, **options)

    monkeypatch.delenv("PIP_CONFIG_FILE")
    monkeypatch.setenv("PIP_TIMEOUT", "7")
    monkeypatch.setattr(os, "stat", stat)
    assert configuration.pip_settings()["timeout"].value == "7"
    assert configuration.misplaced_pip_files() == []
    assert "envs_dirs" not in configuration.condarc()
