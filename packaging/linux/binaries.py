"""What the app's compiled files need from the system."""

import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

#: Qt passes over this plugin, which gives GNOME's file dialogs, where GTK is absent.
OPTIONAL = "libqgtk3.so"


def binaries(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("*")) if _is_elf(path)]


def oldest_glibc(folder: Path) -> str:
    """The newest symbol version that any file asks for."""
    listing = subprocess.check_output(["readelf", "--version-info", "--wide", *binaries(folder)], text=True)
    return "2." + str(max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", listing))))


def debian_dependencies(folder: Path) -> list[str]:
    """The packages of the libraries that are linked and not bundled."""
    files = [path for path in binaries(folder) if path.name != OPTIONAL]
    private = {f"-l{path.parent}" for path in files}
    with TemporaryDirectory() as source:
        # dpkg-shlibdeps insists on running inside a source package.
        Path(source, "debian").mkdir()
        Path(source, "debian/control").touch()
        command = ["dpkg-shlibdeps", "-O", "--ignore-missing-info", "--warnings=0", *private, *files]
        result = subprocess.run(command, cwd=source, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)
    entries = result.stdout.strip().removeprefix("shlibs:Depends=").split(", ")
    # The other bounds reflect this system's packages, and not the older ones that Qt was built against.
    return [entry if entry.startswith(("libc6", "libstdc++")) else entry.split()[0] for entry in entries]


def _is_elf(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"
