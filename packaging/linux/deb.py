"""The Debian package: the app in /usr/lib/histofit, and what makes a desktop know about it."""

import gzip
import hashlib
import io
import shutil
import subprocess
import textwrap
from datetime import UTC, datetime
from email.utils import format_datetime
from pathlib import Path

from icons import DRAWING, SIZES, rendered
from linux.binaries import debian_dependencies
from product import APP, BUILD, DESCRIPTION, DIST, IDENTIFIER, MIME_TYPES, ROOT, VERSION, filled

HERE = Path(__file__).parent
TREE = BUILD / "deb"


def build_deb() -> Path:
    values = {"maintainer": _maintainer(), "mime_types": ";".join(MIME_TYPES)}
    now = datetime.now(UTC)
    values |= {"day": f"{now:%Y-%m-%d}", "date": format_datetime(now)}
    values["media_types"] = "\n    ".join(f"<mediatype>{name}</mediatype>" for name in MIME_TYPES)
    values["licence"] = (ROOT / "LICENSE").read_text().strip()

    shutil.copytree(APP, TREE / "usr/lib/histofit", symlinks=True)
    (TREE / "usr/bin").mkdir()
    (TREE / "usr/bin/histofit").symlink_to("../lib/histofit/histofit")
    for template, place in {
        "histofit.desktop": "applications/histofit.desktop",
        "metainfo.xml": f"metainfo/{IDENTIFIER}.metainfo.xml",
        "mime.xml": "mime/packages/histofit.xml",
        "histofit.1": "man/man1/histofit.1.gz",
        "changelog": "doc/histofit/changelog.gz",
        "copyright": "doc/histofit/copyright",
        "lintian-overrides": "lintian/overrides/histofit",
    }.items():
        _write(f"usr/share/{place}", filled(HERE / template, **values).encode())
    _write_icons()

    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    _write_control(architecture=architecture, **values)
    for path in TREE, *TREE.rglob("*"):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() or path == TREE / "usr/lib/histofit/histofit" else 0o644)
    deb = DIST / f"histofit_{VERSION}_{architecture}.deb"
    command = ["dpkg-deb", "--root-owner-group", "-Zxz", "--build", TREE, deb]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return deb


def _write_icons() -> None:
    _write("usr/share/icons/hicolor/scalable/apps/histofit.svg", DRAWING.read_bytes())
    for size in SIZES[:-1]:  # The theme has no folder for the largest.
        rendered(size).save(png := io.BytesIO(), "PNG")
        _write(f"usr/share/icons/hicolor/{size}x{size}/apps/histofit.png", png.getvalue())


def _write_control(**values: str) -> None:
    files = [path for path in sorted(TREE.rglob("*")) if path.is_file() and not path.is_symlink()]
    control = filled(
        HERE / "control",
        depends=", ".join(_dependencies()),
        size=sum(path.stat().st_size // 1024 + 1 for path in files),
        paragraph=textwrap.fill(DESCRIPTION, 79, initial_indent=" ", subsequent_indent=" "),
        **values,
    )
    sums = (f"{hashlib.md5(path.read_bytes()).hexdigest()}  {path.relative_to(TREE)}\n" for path in files)
    _write("DEBIAN/control", control.encode())
    _write("DEBIAN/md5sums", "".join(sums).encode())


def _dependencies() -> list[str]:
    """What is linked, and the rest of the project's list, such as a font."""
    linked = debian_dependencies(APP)
    names = {entry.split()[0].removesuffix("t64") for entry in linked}
    listed = (ROOT / "resources/debian-packages.txt").read_text().split()
    return sorted(linked + [name for name in listed if name not in names])


def _maintainer() -> str:
    """Whoever builds the package, or the last commit's author where Git has no identity, as in CI."""

    def git(*words: str) -> str:
        return subprocess.run(["git", *words], cwd=ROOT, capture_output=True, text=True).stdout.strip()

    name, address = git("config", "user.name"), git("config", "user.email")
    if maintainer := f"{name} <{address}>" if name and address else git("log", "-1", "--format=%an <%ae>"):
        return maintainer
    raise SystemExit("A .deb names its maintainer. Set user.name and user.email with git config --global.")


def _write(name: str, content: bytes) -> None:
    path = TREE / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)
