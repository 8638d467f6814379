"""Times the built app beside the source, from launch until the window carries the sample's name.

usage: xvfb-run -a -s -noreset .venv/bin/python packaging/linux/start_time.py
"""

import compileall
import statistics
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = {"source": ROOT / ".venv/bin/histofit", "app": ROOT / "dist/histofit/histofit"}
RUNS = 15


def seconds_to_image(program: Path) -> float:
    start = time.perf_counter()
    with subprocess.Popen([program, "--sample"]) as process:
        search = ["xdotool", "search", "--onlyvisible", "--name", "^sample"]
        while subprocess.run(search, capture_output=True).returncode:
            if process.poll() is not None:
                raise SystemExit(f"{program} ended before it showed the sample.")
            time.sleep(0.01)
        elapsed = time.perf_counter() - start
        process.terminate()
    return elapsed


def main() -> None:
    compileall.compile_dir(ROOT / "histofit", quiet=1)
    # In turns, so that other load falls on both alike. The first round only fills the file cache.
    rounds = [list(map(seconds_to_image, PROGRAMS.values())) for _ in range(RUNS + 1)][1:]
    source, app = map(statistics.median, zip(*rounds, strict=True))
    print(f"source {source:.2f} s, app {app:.2f} s, ratio {app / source:.2f}")


if __name__ == "__main__":
    main()
