"""The commands that a team runs on its own questions."""

import re
import subprocess
import sys

from tests.support import ROOT


def benchmark(*words):
    command = [sys.executable, "-m", "benchmarks", *words, ROOT / "app/teamrecall/sample_set"]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_score_prints_the_figures_that_the_queries_allow(models):
    assert float(re.search(r"question_top3 +([\d.]+)", benchmark("score"))[1]) > 0.8


def test_fit_cross_validates_and_leaves_the_table_alone_when_told(models, tmp_path):
    table = (ROOT / "app/teamrecall/recall/weights.toml").read_bytes()
    printed = benchmark("fit", "--no-write", "--keep-in", tmp_path)
    assert float(re.search(r"question_top3=([\d.]+)", printed)[1]) > 0.8
    assert (ROOT / "app/teamrecall/recall/weights.toml").read_bytes() == table
