"""The commands that a team runs on its own questions."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from benchmarks.fitting import command
from benchmarks.fitting.sets import LabelledSet
from benchmarks.running import Server
from teamrecall.recall.weights import FILE, shipped
from tests.support import ROOT, sample_set

pytestmark = pytest.mark.slow

SAMPLES = ROOT / "app/teamrecall/sample_set"


def benchmark(*words):
    return subprocess.check_output([sys.executable, "-m", "benchmarks", *words], cwd=ROOT, text=True)


def labelled(folder, notes, queries):
    for name, rows in (("corpus", notes), ("queries", queries)):
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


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


def test_score_takes_numbers_as_ids_and_one_string_as_an_answer(models, tmp_path):
    notes = [{"id": 0, "body": "Refunds go through the ledger."}]
    queries = [{"query": "how are refunds made?", "wanted": 0, "answers": "the bank"}]
    printed = benchmark("score", labelled(tmp_path, notes, queries))
    assert re.search(r"question_top3 +1\.000", printed)
    assert re.search(r"question_answered +0\.000", printed)


def test_score_measures_silence_on_a_set_without_english(models, tmp_path):
    notes = [{"id": "a", "body": "返金は台帳を通す。"}, {"id": "b", "body": "昼休みは十二時から。"}]
    queries = [{"query": "返金の方法は？", "wanted": ["a"]}]
    assert "rightly_silent" in benchmark("score", "--without-answers", labelled(tmp_path, notes, queries))


def test_appends_takes_a_set_in_which_only_some_notes_have_a_project(models, tmp_path):
    notes = [{"id": 1, "body": "Refunds go through the ledger."}, {"id": 2, "body": "Lunch.", "project": "shop"}]
    queries = [{"query": "Refunds", "body": "Refunds go through the ledger.", "wanted": [1]}]
    assert re.search(r"another memory +0 of 1", benchmark("appends", labelled(tmp_path, notes, queries)))


def test_a_measured_server_is_open_where_the_real_one_needs_a_sign_in(tmp_path, monkeypatch):
    monkeypatch.setenv("TEAMRECALL_OIDC_DOMAINS", "example.com")
    server = Server(tmp_path, embedder="none", reranker="none")
    with server.running(until="meaning"):
        assert server.post("/recall", query="refunds")["hits"] == []


def test_a_fit_does_not_open_the_teams_database(models, tmp_path, monkeypatch):
    monkeypatch.setenv("TEAMRECALL_DATABASE_URL", f"postgresql:///absent?host={tmp_path}")
    folder = labelled(tmp_path, [{"id": "a", "body": "Refunds go through the ledger."}], [{"query": "a", "wanted": []}])
    assert list(LabelledSet(folder, tmp_path / "kept", models).keys) == ["a"]


def test_a_fit_keeps_the_comments_of_the_table(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "FILE", copy := shutil.copyfile(FILE, tmp_path / "weights.toml"))
    command.write_table(shipped(), [])
    assert re.findall("#.*", copy.read_text()) == re.findall("#.*", FILE.read_text())
