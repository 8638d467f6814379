"""A process that is killed leaves no half-written file under a final name."""

import json
import subprocess
import time

import imageio.v3 as iio
import numpy as np
import psutil
import pytest
import tifffile


def kill_when(program, ready):
    deadline = time.monotonic() + 120
    while not ready():
        assert program.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.001)
    workers = psutil.Process(program.pid).children(recursive=True)
    program.kill()
    # The pipes close once the workers, which share them, have followed their parent.
    program.communicate(timeout=60)
    return workers


@pytest.mark.parametrize("written", [3, 22])
def test_a_killed_batch(picture, histofit_command, tmp_path, written):
    for index in range(80):
        picture(f"in/{index}.png")
    output = tmp_path / "out"
    program = histofit_command(
        "batch", "in", "-o", output, "--masks", "--reports", "--figures", start=subprocess.Popen
    )
    assert kill_when(program, lambda: len(list(output.glob("[!.]*"))) >= written)
    whole = {
        ".csv": lambda path: len(path.read_text().splitlines()) == 257,
        ".json": lambda path: json.loads(path.read_text()),
        ".png": lambda path: iio.imread(path).size,
    }
    assert all(whole[path.suffix](path) for path in output.glob("[!.]*"))


def test_a_killed_export_leaves_the_old_file(picture, histofit_command, tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([picture()[1]] * 1500))
    (tmp_path / "mask.tif").write_text("old")
    program = histofit_command("fit", "stack.tif", "--mask", "mask.tif", start=subprocess.Popen)
    kill_when(program, lambda: any(path.stat().st_size for path in tmp_path.glob(".histofit-*")))
    assert (tmp_path / "mask.tif").read_text() == "old"
