"""The frozen program's entry point."""

import os
import sys

from histofit.cli import main


def restore_environment() -> None:
    """Keeps the bundled libraries out of the programs that we start, such as a file manager."""
    # The dynamic loader has read its path already, and Qt has ours from an embedded qt.conf.
    for name in "LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH":
        os.environ.pop(name, None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    # Batch workers are this program again, and now have to find the libraries for themselves.
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"


def supply_streams() -> None:
    """A windowed program on Windows has none."""
    for name in "stdout", "stderr":
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115


if __name__ == "__main__":
    if sys.platform == "linux":
        restore_environment()
    supply_streams()
    sys.exit(main())
