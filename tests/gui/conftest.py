import pytest
from PySide6.QtCore import QSettings

from tests.gui.driver import Driver


@pytest.fixture
def start(qtbot, qapp, tmp_path):
    """Makes windows that remember nothing from other tests."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    qapp.setStyle("Fusion")

    def make():
        driver = Driver()
        qtbot.addWidget(driver.window)
        return driver

    return make


@pytest.fixture
def ui(start):
    return start()


@pytest.fixture
def scan(ui, picture):
    """The path of a two-phase image that is open in `ui`."""
    path, _ = picture()
    ui.open(path)
    return path
