"""Builds the app for this system into dist/. Run it as `python3 packaging/dev.py build`."""

import shutil
import subprocess
import sys

from product import BUILD, DIST, PACKAGING

if sys.platform == "win32":
    from windows.package import package
elif sys.platform == "darwin":
    from macos.package import package
else:
    from linux.package import package


def main() -> None:
    for folder in BUILD, DIST:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    print("Freezing the app. This takes a few minutes.", flush=True)
    options = ["--log-level", "WARN", "--workpath", BUILD, "--distpath", DIST]
    subprocess.run([sys.executable, "-m", "PyInstaller", *options, PACKAGING / "histofit.spec"], check=True)
    for path in package():
        print(f"{path}  {path.stat().st_size / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
