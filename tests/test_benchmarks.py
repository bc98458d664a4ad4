"""The commands that a team runs on its own questions."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, sample_set

pytestmark = pytest.mark.slow

SAMPLES = ROOT / "app/teamrecall/sample_set"


def benchmark(*words):
    command = [sys.executable, "-m", "benchmarks", *words]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_score_prints_the_figures_that_the_queries_allow(models):
    assert float(re.search(r"question_top3 +([\d.]+)", benchmark("score", SAMPLES))[1]) > 0.8


def test_fit_cross_validates_and_leaves_the_table_alone_when_told(models, tmp_path):
    table = (ROOT / "app/teamrecall/recall/weights.toml").read_bytes()
    bodies = {row["id"]: row["body"] for row in sample_set("corpus")}
    folder = shutil.copytree(SAMPLES, tmp_path / "labelled")
    queries = [row | {"answers": [bodies[each][:12] for each in row["wanted"]]} for row in sample_set("queries")]
    (folder / "queries.jsonl").write_text("\n".join(map(json.dumps, queries)))
    printed = benchmark("fit", "--no-write", "--keep-in", tmp_path, folder)
    assert float(re.search(r"question_top3=([\d.]+)", printed)[1]) > 0.8
    assert (ROOT / "app/teamrecall/recall/weights.toml").read_bytes() == table
