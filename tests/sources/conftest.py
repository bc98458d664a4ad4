import json

import pytest

from tests.support import git


class Clone:
    """A person's checkout of a project that no other test has."""

    def __init__(self, person, server, project):
        self.person, self.server, self.project = person, server, project
        self.folder = person.cwd

    def git(self, *words):
        return git(self.folder, *words).strip()

    def commit(self, message, files):
        """None deletes a file."""
        for path, text in files.items():
            file = self.folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def settings(self, **sync):
        self.commit("Set up", {".teamrecall.json": json.dumps({"project": self.project, "sync": sync})})

    def sync(self, *words):
        return self.person.json("sync", *words)

    def memories(self):
        """Those in force, by their path in the repository."""
        items = self.server.post("/import", under=self.project, project=self.project, personal=False)["known"]
        return {each["source"].partition("/")[2]: each["id"] for each in items if not each["is_retired"]}

    def text_of(self, path):
        return self.server.get(f"/memories/{self.memories()[path]}")["body"]

    def source(self):
        [source] = self.server.get("/sources", project=self.project)["items"]
        return source

    def at_file(self, path, **fields):
        return self.server.post("/moments", moment="file", near={"project": self.project}, paths=[path], **fields)


@pytest.fixture
def sato(person, running, request):
    project = request.node.name[5:50].replace("_", "-").replace("[", "-").rstrip("]-")
    sato = person(url=running.url).repository(project, remote=None)
    return Clone(sato, running, project)


@pytest.fixture
def clone(person, sato):
    """Makes a colleague's clone of `sato`."""

    def make(name, *options):
        colleague = person(name, sato.server.url)
        git(colleague.folder, "clone", *options, sato.folder.as_uri())
        colleague.cwd = colleague.folder / sato.project
        return Clone(colleague, sato.server, sato.project)

    return make
