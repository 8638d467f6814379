"""What the frozen program's entry point does before histofit starts."""

import os
import runpy
import sys

import pytest


@pytest.fixture
def launch(pytestconfig):
    return runpy.run_path(str(pytestconfig.rootpath / "packaging/launch.py"))


@pytest.mark.parametrize("original", [None, "/opt/lib"])
def test_children_get_the_users_library_path(launch, monkeypatch, original):
    environment = {"LD_LIBRARY_PATH": "/app/_internal", "QT_PLUGIN_PATH": "/app/_internal/plugins"}
    if original:
        environment["LD_LIBRARY_PATH_ORIG"] = original
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", environment)
        launch["restore_environment"]()
    assert environment.get("LD_LIBRARY_PATH") == original
    assert "/app" not in str(environment)


def test_a_windowed_program_gets_streams(launch, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    launch["supply_streams"]()
    with sys.stdout, sys.stderr:
        assert sys.stdout.write("σ") == sys.stderr.write("σ") == 1
