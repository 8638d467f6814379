"""The frozen program's entry point."""

import os
import sys

from histofit.cli import main


def restore_environment() -> None:
    """Keeps the bundled libraries out of the programs that we start, such as a file manager."""
    os.environ.pop("LD_LIBRARY_PATH", None)  # Our own dynamic loader has read it already.
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    # Batch workers are this program again, and now have to find the libraries for themselves.
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
    os.environ.pop("QT_PLUGIN_PATH", None)  # Plugins made for the system's Qt would crash ours.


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
