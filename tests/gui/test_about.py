"""The About box and the libraries that it lists."""

from importlib import metadata

from packaging.requirements import Requirement
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from histofit.gui.dialogs import about


def listing(qtbot):
    qtbot.addWidget(parent := QWidget())
    return about.AboutDialog(parent).findChild(QPlainTextEdit).toPlainText()


def test_every_dependency_is_listed_with_its_version(qtbot):
    text = listing(qtbot)
    for requirement in map(Requirement, metadata.requires("histofit")):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            assert f"{requirement.name} {metadata.version(requirement.name)}: " in text.lower()


def test_a_missing_heic_decoder_is_named(qtbot, monkeypatch):
    def version(name):
        if name == "pi-heif":
            raise metadata.PackageNotFoundError(name)
        return "1.0"

    monkeypatch.setattr(metadata, "version", version)
    text = listing(qtbot)
    assert "pi-heif is not installed, so HEIC pictures are refused." in text
    assert "libheif" not in text
