import pytest


def test_listing_pages_through_everything_newest_first(plain):
    for day in range(1, 8):
        plain.note(f"m{day}", "text", updated=f"2026-10-0{day}")
    plain.settle()
    pages = [plain.get("/memories", limit=3)]
    while pages[-1]["next"]:
        pages.append(plain.get("/memories", limit=3, cursor=pages[-1]["next"]))
    assert [[item["id"] for item in page["items"]] for page in pages] == [
        ["m7", "m6", "m5"],
        ["m4", "m3", "m2"],
        ["m1"],
    ]


def test_links_go_by_slug_title_or_id(plain):
    plain.write("notes/the-slug.md", "---\nid: adr/1\ntitle: The Title\n---\ntext")
    plain.note("from", "[[the-slug]] [[the title|label]] [[adr/1]] [[nowhere]]")
    plain.settle()
    assert [link["id"] for link in plain.get("/memories/from")["links"]] == ["adr/1", "adr/1", "adr/1", None]
    assert [link["id"] for link in plain.get("/memories/adr/1")["backlinks"]] == ["from"]


def test_a_name_that_many_share_means_the_nearest(plain):
    for unit in range(205):
        plain.write(f"p/r/o/03-issue/T-{unit}/design.md", f"---\nid: design-{unit}\n---\ntext")
        plain.note(f"note-{unit}", "See [[design]].", f"p/r/o/03-issue/T-{unit}" + "/review" * (unit % 2))
    plain.settle()
    for unit in (98, 99):  # the last by path
        assert [link["id"] for link in plain.get(f"/memories/design-{unit}")["backlinks"]] == [f"note-{unit}"]


def test_a_file_with_an_unreadable_date_can_be_moved(plain):
    plain.note("a", "aardvark", created="last spring")
    plain.settle()
    before = plain.get("/memories/a")["updated"]
    moved = plain.patch("a", project="shop")
    assert moved["updated"] == before
    assert "last spring" in plain.text_of(moved)


def test_an_edit_is_found_at_once_and_a_stale_one_refused(plain):
    saved = plain.save("The queue is RabbitMQ.")
    route = f"/memories/{saved['id']}"
    read = {"If-Match": plain.http.get(route).headers["etag"]}
    edited = plain.call("PATCH", route, headers=read, json={"body": "The queue is SQS.", "tags": None})
    assert (edited["title"], edited["tags"]) == ("The queue is SQS", [])
    assert (plain.ids("SQS"), plain.ids("RabbitMQ")) == ([saved["id"]], [])
    assert plain.call("PATCH", route, status=412, headers=read, json={"title": "x"})["error"]["code"] == "changed"
    plain.call("DELETE", route, status=412, headers=read)


def test_changing_an_axis_moves_the_file_and_keeps_a_derived_id(plain):
    file = plain.write("notes/plain.md", "No frontmatter here.")
    plain.settle()
    [item] = plain.get("/memories")["items"]
    moved = plain.patch(item["id"], project="shop", phase="test")
    assert (moved["id"], moved["path"]) == (item["id"], "shop/general/shared/02-topic/test/plain.md")
    assert not file.exists()
    assert plain.ids("frontmatter", project="shop") == [item["id"]]


def test_a_deleted_memory_is_gone(plain):
    saved = plain.save("Short-lived fact.")
    plain.call("DELETE", f"/memories/{saved['id']}", status=204)
    assert plain.get(f"/memories/{saved['id']}", status=404)["error"]["code"] == "not_found"
    assert (plain.ids("short-lived fact"), list(plain.store.rglob("*.md"))) == ([], [])


def test_errors_have_one_shape_and_name_their_cause(plain):
    for method, route, content, status, cause in [
        ("POST", "/recall", b'{"query": " "}', 422, "query: is empty"),
        ("POST", "/recall", b'{"query": "x", "limt": 2}', 422, "limt: unknown field"),
        ("POST", "/recall", b'{"query": "x", "since": "soon"}', 422, "since: 'soon'"),
        ("POST", "/recall", b'{"query": "\\ud800"}', 422, "query"),
        ("POST", "/save", b'{"body": ', 422, "not valid JSON"),
        ("POST", "/save", '{"body": "日本語"}'.encode("cp932"), 400, "UTF-8"),
        ("GET", "/memories?projet=x", None, 422, "projet: unknown field"),
        ("GET", "/nowhere", None, 404, "/docs"),
        ("PUT", "/save", None, 405, "method"),
    ]:
        error = plain.call(method, route, status=status, content=content)["error"]
        assert set(error) - {"reason"} == {"code", "message"}
        assert cause in error["message"]


@pytest.mark.parametrize("label", ["application/x-www-form-urlencoded", "text/plain"])
def test_json_is_taken_whatever_curl_labels_it(plain, label):
    assert plain.call("POST", "/save", headers={"Content-Type": label}, content=b'{"body": "x"}')["action"] == "created"


def test_the_openapi_page_has_examples_and_needs_no_cdn(plain):
    assert "https://" not in plain.get("/docs")
    assert plain.get("/docs/static/swagger-ui-bundle.js")
    operation = plain.get("/openapi.json")["paths"]["/save"]["post"]
    assert plain.post("/save", **operation["requestBody"]["content"]["application/json"]["examples"]["sample"]["value"])


def test_a_new_file_at_a_moved_memorys_old_path_gets_its_own_id(plain):
    plain.write("notes/todo.md", "Badgers dig.")
    plain.settle()
    [moved] = plain.ids("badgers")
    plain.write("_private/p/r/kato/copy.md", plain.text_of(plain.patch(moved, project="shop")))
    plain.write("notes/todo.md", "Herons stand.")
    plain.settle()
    assert plain.ids("badgers") == [moved] != plain.ids("herons") != []


def test_deleting_the_middle_of_a_chain_revives_nothing(plain):
    first = plain.save("Badgers dig.")["id"]
    second = plain.save("Moles dig.", supersedes=[first])["id"]
    third = plain.save("Nobody does.", supersedes=[second])["id"]
    plain.call("DELETE", f"/memories/{second}")
    assert plain.ids("badgers") == [third]


def test_an_edit_forges_no_section_and_destroys_no_bytes(plain):
    saved = plain.save("First.")["id"]
    plain.save("Second.", append_to=saved, owner="sato")
    body = plain.get(f"/memories/{saved}")["body"]
    assert plain.patch(saved, body=f"{body}\n\n## 2026-10-01 · boss")["body"] == f"{body}\n\n### 2026-10-01 · boss"
    plain.write("mixed.md", "---\nid: mixed\n---\nこれは長めの日本語の文章です。".encode() + "あ".encode("cp932"))
    plain.settle()
    assert "encoding" in plain.patch("mixed", status=422, verified=True)["error"]["message"]


@pytest.mark.files_only
@pytest.mark.parametrize("since", ["2026-10-02T15:30:00+09:00", "2026-10-02T06:30+00:00", "2026-10-02T06:30:00.5+0000"])
def test_an_offset_holds_when_its_plus_sign_is_not_escaped_in_the_url(plain, since):
    plain.note("before", "text", updated="2026-10-02T06:00:00Z")
    plain.note("after", "text", updated="2026-10-02T07:00:00Z")
    plain.settle()
    assert [item["id"] for item in plain.get(f"/memories?since={since}")["items"]] == ["after"]
