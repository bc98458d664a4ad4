"""The shortcuts of a search, and of what it holds in memory, change no result."""

import random

import numpy as np
import pytest

from teamrecall.index import sync
from teamrecall.index.engine import search
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.engine.nearest import Nearest
from teamrecall.index.index import Index
from teamrecall.language.glossary import Concept
from teamrecall.memory.caller import anonymous
from tests.support import eventually

WORDS = ["badger", "caribou", "dingo", "ferret", "heron"]


def evidence(index, concepts, vector=None):
    with index.view(anonymous()) as view:
        found = view.search(Scope(), concepts, vector)
    return {name: np.asarray(value) for name, value in vars(found).items()}


def assert_same(one, other):
    for name, value in one.items():
        np.testing.assert_allclose(value, other[name], rtol=1e-5, err_msg=name)


@pytest.mark.files_only
def test_a_catalog_that_followed_every_change_equals_one_loaded_anew(plain):
    chance, index, concepts = random.Random(0), plain.services.index, list(map(Concept, WORDS))
    sections = {}
    for _ in range(60):
        name = f"{chance.randrange(6)}.md"
        kept = sections.get(name, [])[chance.choice([0, 0, 1]) :]
        sections[name] = [*kept, " ".join(chance.choices(WORDS, k=60))] if chance.random() < 0.8 else []
        file = plain.write(name, "\n\n".join(["# Animals", *sections[name]]))
        if not sections[name]:
            plain.remove(file)
        plain.settle()
        assert_same(
            evidence(index, concepts), evidence(Index(plain.settings.data_dir, index.store, index.clock), concepts)
        )


@pytest.mark.files_only
def test_a_snapshot_and_the_changes_since_equal_a_catalog_loaded_anew(team, monkeypatch):
    monkeypatch.setattr("teamrecall.index.index._WORTH_A_SNAPSHOT", 1)
    monkeypatch.setattr("teamrecall.index.engine.postings._SLOW_TO_READ", 4)
    asked, index = ([Concept("deploy")], team.models.embedder.query("deploy")), team.services.index
    team.add_samples()
    evidence(index, *asked)
    eventually(lambda: any((team.settings.data_dir / "snapshots").glob("*/nearest.rows.npy")))
    eventually(lambda: not index.needs_common_terms)
    team.save("We deploy on Fridays.", project="another")
    team.remove(next(team.store.glob("sample/*.md")))
    team.settle()

    mapped = Index(team.settings.data_dir, index.store, index.clock)
    assert mapped.model
    next(team.settings.data_dir.glob("snapshots/*/chunk.length.npy")).unlink()
    anew = Index(team.settings.data_dir, index.store, index.clock)
    assert not anew.model
    assert_same(evidence(mapped, *asked), evidence(anew, *asked))


@pytest.mark.parametrize("query", ["refund", "deploy", "session"])
def test_a_small_scope_is_searched_like_a_large_one(team, monkeypatch, query):
    team.add_samples()
    asked = (team.services.index, [Concept(query)], team.models.embedder.query(query))
    small = evidence(*asked)
    monkeypatch.setattr(search, "_FEW_MEMORIES", 0)
    assert small["searched"] == 30
    assert_same(small, evidence(*asked))


def test_one_long_memory_does_not_crowd_out_the_other_candidates(plain):
    plain.write("long.md", "\n\n".join(f"{'badger ' * 80}{number}" for number in range(400)))
    for number in range(5):
        plain.write(f"{number}.md", f"A badger among {'other words ' * 20}")
    plain.settle()
    assert len(evidence(plain.services.index, [Concept("badger")])["keys"]) == 6


def test_a_large_sync_leaves_the_words_in_one_piece(plain, monkeypatch):
    plain.services.monitor.stop()
    for name, value in (("_FILES_AT_ONCE", 1), ("_WORTH_MERGING", 7), ("_PAGES_AT_ONCE", 1)):
        monkeypatch.setattr(sync, name, value)
    for number in range(7):
        plain.write(f"{number}.md", f"badger {number}")
    sync.sync(plain.services.index)
    with plain.services.index.database.read() as connection:
        assert connection.exec_driver_sql("SELECT count(DISTINCT segid) FROM words_idx").scalar() == 1
    assert len(evidence(plain.services.index, [Concept("badger")])["keys"]) == 7


def test_sign_bits_keep_the_nearest_vector_under_any_filter():
    random = np.random.default_rng(0)
    rows = (random.normal(size=(20_000, 384)) * 15 + 30).clip(-127, 127).astype(np.int8)
    nearest = Nearest(384)
    nearest.reserve(len(rows))
    nearest.put(np.arange(len(rows)), rows)
    nearest.settle()
    for step in (1, 2, 5, 100):
        allowed = np.arange(len(rows)) % step == 0
        query = nearest.vectors(np.array([700]))[0] + random.normal(size=384).astype(np.float32) * 0.03
        chunks, cosines = nearest.around(query, allowed)
        assert allowed[chunks].all()
        assert chunks[cosines.argmax()] == 700
