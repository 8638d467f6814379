"""Which of Qt's platforms is started on each system."""

import os
import subprocess
import sys

import pytest

# Qt is loaded first, because only histofit is to be misled about the system.
PROGRAM = """
import sys
from PySide6 import QtWidgets
from histofit.gui.start import application
sys.platform = sys.argv[1]
app = application(offscreen=sys.argv[2] == "figure")
print(app.platformName(), app.font().family(), sep=",", end="")
"""


def started(system, purpose):
    """The platform and the font. Qt's "minimal" stands in for the system's own platform, such as Cocoa."""
    command = [sys.executable, "-c", PROGRAM, system, purpose]
    environment = os.environ | {"QT_QPA_PLATFORM": "minimal"}
    return subprocess.check_output(command, env=environment, text=True).split(",")


def test_figures_on_macos_start_no_cocoa_and_use_a_font_that_it_has():
    assert started("darwin", "figure") == ["offscreen", "Helvetica Neue"]


@pytest.mark.parametrize(("system", "purpose"), [("darwin", "window"), ("win32", "figure")])
def test_the_systems_own_platform_is_kept(system, purpose):
    assert started(system, purpose)[0] == "minimal"
