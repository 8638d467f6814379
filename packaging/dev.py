#!/usr/bin/env python3
"""Sets up .venv and runs histofit from a checkout.

usage: python3 packaging/dev.py run [ARGS]      the app; ARGS are those of the histofit command
       python3 packaging/dev.py test [ARGS]     the tests; ARGS go to pytest
       python3 packaging/dev.py lint            ruff, mypy and import-linter
       python3 packaging/dev.py bench [ARGS]    the benchmarks beside their peers
       python3 packaging/dev.py build           the double-click app, into dist/

HISTOFIT_STACK=NAME uses .venv-NAME instead. The stack called oldest has every dependency at its lower bound.
"""

import hashlib
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STACK = os.getenv("HISTOFIT_STACK", "")
VENV = ROOT / (f".venv-{STACK}" if STACK else ".venv")
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / "python")
#: PyInstaller needs Python as a shared library, which Debian packages apart from its own Python.
LIBPYTHON = [f"libpython3.{sys.version_info.minor}"] if sys.base_prefix == "/usr" else []

#: Command → the project's extra, the Debian packages beyond Qt's, and what to run.
COMMANDS = {
    "run": ("", [], [[str(BIN / "histofit")]]),
    "test": ("test", ["xvfb", "xauth"], [[PYTHON, "-m", "pytest"]]),
    "lint": (
        "test",
        [],
        [
            [PYTHON, "-m", "ruff", "check"],
            [PYTHON, "-m", "ruff", "format", "--check"],
            [PYTHON, "-m", "mypy"],
            [str(BIN / "lint-imports")],
        ],
    ),
    "bench": ("bench", ["xvfb", "xauth"], [[PYTHON, "-m", "benchmarks.speed"]]),
    "build": (
        "build",
        ["binutils", "dpkg-dev", "libwayland-client0", "libwayland-cursor0", "patchelf", *LIBPYTHON],
        [[PYTHON, "packaging/build.py"]],
    ),
}


def install_system_packages(extra: list[str]) -> None:
    if not (shutil.which("apt-get") and shutil.which("dpkg-query")):
        return
    wanted = (ROOT / "resources/debian-packages.txt").read_text().split() + extra
    query = ["dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Package}\n"]
    # Newer releases add t64 to the names of some libraries.
    present = subprocess.check_output(query, text=True).replace("t64\n", "\n").splitlines()
    missing = [name for name in wanted if f"installed {name}" not in present]
    if missing and os.geteuid() == 0:
        quiet = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        for words in ["update"], ["install", "--yes", "--no-install-recommends", *missing]:
            subprocess.run(["apt-get", "-qq", *words], check=True, stdout=sys.stderr, env=quiet)
    elif missing:
        print(
            f"Some system packages are missing. Run: sudo apt-get install {' '.join(missing)}",
            file=sys.stderr,
        )


def lowest_versions() -> list[str]:
    """Each dependency, pinned to its lower bound."""
    import tomllib  # Not at the top: an older Python has to get as far as being told so.

    lines = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    if unbounded := [line for line in lines if ">=" not in line.partition(";")[0]]:
        sys.exit(f"pyproject.toml gives no lower bound for {', '.join(unbounded)}.")
    return [line.replace(">=", "==", 1) for line in lines]


def install_project(extra: str) -> None:
    """Runs pip only when pyproject.toml has changed."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()[:16]
    stamp = VENV / f"installed-{digest}-{extra}"
    if stamp.exists():
        return
    print(f"Installing histofit into {VENV}. This takes a minute, once.", file=sys.stderr)
    if not shutil.which("pip", path=BIN):
        install_system_packages([] if importlib.util.find_spec("ensurepip") else ["python3-venv"])
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True, stdout=sys.stderr)
    target = f".[{extra}]" if extra else "."
    pins = lowest_versions() if STACK == "oldest" else []
    install = [PYTHON, "-m", "pip", "install", "--quiet", "-e", target, *pins]
    subprocess.run(install, check=True, cwd=ROOT, stdout=sys.stderr)
    subprocess.run([PYTHON, "-m", "compileall", "-q", ROOT / "histofit"], check=True, stdout=sys.stderr)
    stamp.touch()


def main(command: str = "", *arguments: str) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before anything checks the version.
        sys.exit("histofit needs Python 3.11 or later.")
    if command not in COMMANDS:
        print(__doc__, file=sys.stderr)
        return 2
    extra, packages, steps = COMMANDS[command]
    try:
        install_system_packages(packages)
        install_project(extra)
    except subprocess.CalledProcessError as error:
        sys.exit(f"Setting up failed at: {' '.join(map(str, error.cmd))}")
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is for the command, which ends by itself.
    for step in steps:
        if status := subprocess.call([*step, *arguments], cwd=None if command == "run" else ROOT):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
