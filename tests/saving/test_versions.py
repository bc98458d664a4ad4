"""Earlier versions, which are kept without git."""

from teamrecall.reading.versions import MOST_VERSIONS


def texts(team, memory_id, token=None):
    versions = team.get(f"/memories/{memory_id}/history", token)["items"]
    return [
        (each["author"], team.get(f"/memories/{memory_id}", token, version=each["version"])["body"])
        for each in versions
    ]


def test_each_version_has_its_author_also_after_an_edit_on_disk(plain):
    sato, lead = plain.token("sato"), plain.token("lead", "admin")
    saved = plain.save("First.", token=sato, title="A note")
    plain.write(saved["path"], plain.text_of(saved).replace("\nFirst.", "\nSecond."))
    plain.settle()
    plain.wait(minutes=1)
    plain.patch(saved["id"], lead, body="Third.")
    assert texts(plain, saved["id"], sato) == [("lead", "Third."), ("edited on disk", "Second."), ("sato", "First.")]


def test_a_version_that_was_private_stays_so(plain):
    sato, lead = plain.token("sato"), plain.token("lead", "admin")
    saved = plain.save("My own doubts.", token=sato, visibility="private")["id"]
    private = plain.get(f"/memories/{saved}", sato)["version"]
    plain.patch(saved, sato, body="Fit for all.", visibility="team")
    assert [text for _, text in texts(plain, saved, lead)] == ["Fit for all."]
    assert len(texts(plain, saved, sato)) == 2
    plain.get(f"/memories/{saved}", lead, 404, version=private)


def test_versions_are_bounded_and_can_be_purged(plain):
    saved = plain.save("Number 0.")["id"]
    first = plain.get(f"/memories/{saved}")["version"]
    for number in range(MOST_VERSIONS):
        plain.patch(saved, body=f"Number {number + 1}.")
    assert len(plain.get(f"/memories/{saved}/history")["items"]) == MOST_VERSIONS
    plain.get(f"/memories/{saved}", status=404, version=first)
    plain.call("DELETE", f"/memories/{saved}/history", status=204)
    assert [text for _, text in texts(plain, saved)] == [f"Number {MOST_VERSIONS}."]


def test_a_purge_leaves_nothing_of_a_first_sentence_that_was_edited_out(plain):
    request = {"body": "The door code is walrus77. Ask for a badge.", "idempotency_key": "first"}
    memory_id = plain.post("/save", **request)["id"]
    plain.patch(memory_id, body="Ask for a badge.")
    plain.call("DELETE", f"/memories/{memory_id}/history")
    assert "walrus77" not in str([plain.post("/save", **request), plain.get(f"/memories/{memory_id}")])
    assert [file.name for file in plain.store.rglob("*.md")] == ["ask-for-a-badge.md"]
    assert not any(b"walrus77" in file.read_bytes() for file in plain.settings.data_dir.glob("state.db*"))
