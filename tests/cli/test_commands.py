import csv
import io
import json
import subprocess
import sys
import xml.etree.ElementTree as ET

import imageio.v3 as iio
import numpy as np
import pytest

import histofit
from histofit.cli import main


def test_fit_prints_what_python_gives(picture, capsys):
    path, _ = picture()
    flags = "--lowess-bandwidth 4.5 --kernel-kernel matern32 --bins 128"
    flags += " --ignore 60,61 --region rectangle:0,0,50,60"
    assert main(["fit", str(path), *flags.split()]) == 0
    table = np.genfromtxt(io.StringIO(capsys.readouterr().out), delimiter=",", names=True)
    hist = histofit.histogram(path, bins=128, ignore=[60, 61], region=histofit.Rectangle(0, 0, 50, 60))
    np.testing.assert_array_equal(table["lowess"], histofit.Lowess(4.5).fit(hist).values)
    np.testing.assert_array_equal(table["kernel"], histofit.KernelRegression("matern32").fit(hist).values)


def test_flags_override_a_report(picture, tmp_path):
    path, first, second = str(picture()[0]), str(tmp_path / "1.json"), str(tmp_path / "2.json")
    assert main(["fit", path, "--ols-degree", "5", "--value-range", "-1e3", "200", "-o", first]) == 0
    assert main(["fit", path, "--settings", first, "--thresholds-values", "90", "-o", second]) == 0
    expected = histofit.load_settings(first).using(histofit.Thresholds("manual", values=(90,)))
    assert histofit.load_settings(second) == expected
    assert expected.groups["ols"].degree == 5


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("fit", "IMAGE"),
        ("fit a --bins 1", "bins"),
        ("fit a -o a.xls", "a.xls"),
        ("fit a --lowess-kernel x", "gaussian"),
        ("batch a", "-o"),
        ("fit a --region ellipse:1", "X,Y"),
        ("batch a -o b -j 0", "jobs"),
    ],
)
def test_wrong_usage_exits_with_2(words, named, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    assert named in capsys.readouterr().err


@pytest.mark.parametrize("name", ["gone.png", "text.png", "empty", "https://example.invalid/a.png"])
def test_a_bad_file_exits_with_1_and_is_named(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.png").write_text("no picture")
    (tmp_path / "empty").mkdir()
    assert main(["fit", name]) == 1
    printed = capsys.readouterr()
    assert name in printed.err
    assert not printed.out


def test_figures_need_no_display(picture, histofit_command, tmp_path):
    path, _ = picture("a&amp;b.png")
    done = histofit_command(
        "fit", path, "-o", "f.png", "-o", "f.svg", "--figure-width", 500, "--figure-scale", 3
    )
    assert (done.returncode, done.stderr) == (0, "")
    image = iio.imread(tmp_path / "f.png")
    assert image.shape == (1680, 1500, 3)
    assert (image[0, 0] == 255).all()
    assert (image == [0x00, 0x72, 0xB2]).all(axis=2).sum() > 2000
    texts = {text.strip() for text in ET.parse(tmp_path / "f.svg").getroot().itertext()}
    assert {"a&amp;b.png", "LOWESS", "Kernel regression", "Pixels", "Intensity"} <= texts


def test_tables_and_reports_load_no_qt(picture, tmp_path):
    code = "import sys, histofit.cli as c; c.main(sys.argv[1:]); sys.exit('PySide6' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, "fit", picture()[0], "-o", tmp_path / "a.json"], check=True)
    assert json.loads((tmp_path / "a.json").read_text())["results"]["statistics"]["pixels"] == 96 * 128


def test_a_batch_goes_on_past_a_bad_file(picture, histofit_command, tmp_path):
    picture("=1+1.png")
    (tmp_path / "bad.tif").write_bytes(b"II*\0")
    done = histofit_command("batch", "bad.tif", "=1+1.png", "-o", "out", "--figures", "--masks")
    assert done.returncode == 1
    assert "bad.tif" in done.stderr
    header, bad, good = csv.reader((tmp_path / "out/summary.csv").read_text().splitlines())
    assert (header[:2], good[:2]) == (["file", "status"], ["'=1+1.png", "ok"])
    assert bad[1] != "ok"
    assert len(list((tmp_path / "out").glob("=1+1*"))) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can lack a display.")
@pytest.mark.parametrize("env", [{}, {"DISPLAY": ":4093"}])
def test_with_no_display_the_window_says_what_to_do(histofit_command, env):
    done = histofit_command(env=env)
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert "histofit fit" in done.stderr


@pytest.mark.parametrize(
    "words", ["--mask roi.png", "-o roi.png", "-o drawing.svg", "-o m.png", "--mask f.png"]
)
def test_an_image_is_replaced_only_by_its_own_kind_or_on_request(
    picture, tmp_path, monkeypatch, capsys, words
):
    monkeypatch.chdir(tmp_path)
    picture("roi.png")
    (tmp_path / "drawing.svg").write_text("<svg xmlns='http://www.w3.org/2000/svg'/>")
    for _ in range(2):
        assert main(["fit", "--sample", "-o", "f.png", "-o", "f.svg", "--mask", "m.png"]) == 0
    target = tmp_path / words.split()[1]
    before = target.read_bytes()
    assert main(["fit", "--sample", *words.split()]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert target.read_bytes() == before
    assert main(["fit", "--sample", *words.split(), "--overwrite"]) == 0
    assert target.read_bytes() != before
