"""The frozen window on a virtual X display, worked with xdotool."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import ImageGrab

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Xvfb")


def eventually(check):
    deadline = time.monotonic() + 60
    while not (result := check()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return result


class Desktop:
    def __init__(self, display):
        self.display = display

    def xdotool(self, *words):
        environment = os.environ | {"DISPLAY": self.display, "LC_ALL": "C.UTF-8"}
        return subprocess.run(["xdotool", *words], env=environment, capture_output=True, text=True).stdout

    def window(self, title):
        found = eventually(lambda: self.xdotool("search", "--onlyvisible", "--name", title).split())
        assert found, f"No window is called {title}"
        return found[0]

    def press(self, title, *keys):
        self.xdotool(
            "windowfocus", "--sync", self.window(title), "sleep", "0.5", "key", "--delay", "300", *keys
        )

    def coloured_pixels(self):
        screen = np.asarray(ImageGrab.grab(xdisplay=self.display))
        return np.count_nonzero(np.ptp(screen, axis=2) > 30)


@pytest.fixture
def desktop():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield Desktop(f":{server.stdout.readline().strip()}")
        server.terminate()


@pytest.fixture
def start(desktop, program, bare_environment, picture):
    """Opens the window on scan.png, and gives its process."""
    with ExitStack() as stack:

        def open_window(program=program):
            environment = bare_environment | {"DISPLAY": desktop.display}
            process = stack.enter_context(
                subprocess.Popen([program, picture()[0]], env=environment, stderr=subprocess.PIPE, text=True)
            )
            stack.callback(process.kill)
            return process

        yield open_window


def test_the_window_shows_an_image_and_the_about_box_and_quits(desktop, start):
    process = start()
    desktop.window("^scan.png")
    # The image is grey, so colour on this scale is the curves and the strip of classes.
    assert eventually(lambda: desktop.coloured_pixels() > 10_000)
    desktop.press("^scan.png", "alt+h", "a")
    desktop.press("^About histofit", "Escape")
    desktop.press("^scan.png", "ctrl+q")
    assert process.communicate(timeout=30) == (None, "")
    assert process.returncode == 0


def test_an_unexpected_error_is_shown_and_logged_and_survived(desktop, start, program, tmp_path):
    damaged = shutil.copytree(program.parent, tmp_path / "damaged", symlinks=True, copy_function=os.link)
    shutil.rmtree(next(damaged.glob("_internal/tqdm-*.dist-info")))  # The About box needs it.
    process = start(damaged / "histofit")
    desktop.press("^scan.png", "alt+h", "a")
    desktop.press("^Unexpected error", "Escape")
    assert "PackageNotFoundError" in (tmp_path / "home/.local/share/histofit/errors.log").read_text()
    desktop.press("^scan.png", "ctrl+q")
    assert process.wait(timeout=30) == 0


def test_no_display_is_explained_in_one_line(frozen):
    (line,) = frozen(status=1).stderr.splitlines()
    assert "no display" in line


@pytest.mark.parametrize("library", ["libxcb-cursor.so.0", "libEGL.so.1"])
def test_a_broken_system_library_is_explained_in_one_line(frozen, desktop, tmp_path, library):
    (tmp_path / library).touch()
    result = frozen(status=1, env={"DISPLAY": desktop.display, "LD_LIBRARY_PATH": str(tmp_path)})
    (line,) = result.stderr.splitlines()
    assert library in line
    assert "apt-get install" in line
