"""Windows: a zip of the app, and an Inno Setup installer."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from icons import icon_file
from product import APP, BUILD, DIST, EXTENSIONS, ROOT, download_name, filled

OPEN_WITH = (
    r'Root: HKA; Subkey: "Software\Classes\.{}\OpenWithProgids"; '
    'ValueType: string; ValueName: "histofit.Image"; ValueData: ""; Flags: uninsdeletevalue'
)


def package() -> Iterator[Path]:
    name = download_name("windows")
    yield Path(shutil.make_archive(str(DIST / name), "zip", DIST, APP.name))
    compiler = shutil.which("iscc") or shutil.which(
        os.path.expandvars(r"%ProgramFiles(x86)%\Inno Setup 6\ISCC.exe")
    )
    if not compiler:
        print("No installer was made. Install Inno Setup 6.3 or later, with iscc on the PATH.")
        return
    installer, script = DIST / f"{name}-setup.exe", BUILD / "histofit.iss"
    script.write_text(installer_script(installer), encoding="utf-8-sig")
    subprocess.run([compiler, "/Q", script], check=True)
    yield installer


def installer_script(installer: Path) -> str:
    return filled(
        Path(__file__).with_name("histofit.iss"),
        app=APP,
        folder=installer.parent,
        name=installer.stem,
        icon=icon_file(".ico"),
        licence=ROOT / "LICENSE",
        open_with="\n".join(map(OPEN_WITH.format, EXTENSIONS)),
    )
