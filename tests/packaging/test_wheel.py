"""A wheel, installed with only its declared dependencies, works away from the checkout."""

import shutil
import subprocess
import sys
import venv

import pytest


@pytest.fixture(scope="module")
def scripts(pytestconfig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    venv.create(folder / "venv")
    scripts = folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, pytestconfig.rootpath], check=True)
    install = ["--python", shutil.which("python", path=scripts), "install", "--no-compile"]
    subprocess.run([*pip, *install, *folder.glob("*.whl")], check=True)
    return scripts


def test_the_command_draws_the_sample(frozen, scripts, tmp_path):
    words = ["fit", "--sample", "--thresholds-method", "otsu", "-o", "figure.png"]
    frozen(*words, program=shutil.which("histofit", path=scripts))
    assert (tmp_path / "figure.png").stat().st_size > 10_000


def test_the_launcher_for_the_window_starts(frozen, scripts, tmp_path):
    frozen("fit", "--sample", "-o", "table.csv", program=shutil.which("histofit-gui", path=scripts))
    assert (tmp_path / "table.csv").read_text().startswith("intensity,")


def test_the_package_holds_every_resource_and_its_types(scripts, pytestconfig):
    def listing(folder):
        return {path.relative_to(folder) for path in folder.rglob("*")}

    (package,) = scripts.parent.glob("**/site-packages/histofit")
    assert listing(package / "resources") == listing(pytestconfig.rootpath / "resources")
    assert {"py.typed", "__init__.pyi"} <= {path.name for path in package.iterdir()}
