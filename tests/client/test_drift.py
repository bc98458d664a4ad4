"""A hit says when the files that it cites have moved on."""

import shutil
import subprocess

import pytest

from tests.support import git

CODE = "".join(f"PLAN_{number} = {number}\n" for number in range(20))


def commit(person, message="Change"):
    git(person.cwd, "add", "-A")
    git(person.cwd, "commit", "-m", message)
    return git(person.cwd, "log", "-1", "--format=%h").strip()


@pytest.fixture
def sato(person, running, request):
    sato = person(url=running.url).repository(remote=f"git@git.example:team/{id(request)}.git")
    (sato.cwd / "billing").mkdir()
    sato.file = sato.cwd / "billing/plans.py"
    sato.file.write_text(CODE)
    commit(sato)
    sato.project = sato.json("status")["project"]
    return sato


def found(person):
    return person.json("recall", "quota", "--project", person.project)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda file: file.unlink(), "billing/plans.py was deleted since, in commit {}."),
        (lambda file: file.rename(file.with_stem("tiers")), "renamed to billing/tiers.py since, in commit {}."),
        (lambda file: file.write_text("PLANS = load()\n"), "has changed much since, last in commit {}."),
    ],
)
def test_a_hit_names_the_commit_that_moved_its_file(sato, change, said):
    sato.run("save", feed=f"The quota of {sato.project} is set in `billing/plans.py`.")
    [hit] = found(sato)["hits"]
    assert (hit["commit"], hit["paths"]) == (git(sato.cwd, "rev-parse", "HEAD").strip(), ["billing/plans.py"])
    change(sato.file)
    warning = said.format(commit(sato))
    assert warning in found(sato)["hits"][0]["warnings"][0]
    assert warning in sato.context(f"quota of {sato.project}")


def test_a_small_change_an_unmerged_branch_and_a_shallow_clone_are_quiet(sato):
    git(sato.cwd, "checkout", "-b", "side")
    (sato.cwd / "billing/new.py").write_text("x = 1\n")
    commit(sato)
    sato.run("save", "--paths", "billing/new.py", feed="The quota is read from billing/plans.py.")
    sato.file.write_text(CODE + "PLAN_X = 0\n")
    commit(sato)
    assert found(sato)["hits"][0]["warnings"] == []
    sato.file.unlink()
    commit(sato)
    git(sato.cwd, "checkout", "main")
    assert found(sato)["hits"][0]["warnings"] == []
    git(sato.folder, "clone", "--depth=1", "--branch=side", sato.cwd.as_uri(), "shallow")
    sato.cwd = sato.folder / "shallow"
    assert found(sato)["hits"][0]["warnings"] == []


def warnings(person):
    return found(person)["hits"][0]["warnings"]


def test_a_memory_from_a_squashed_branch_still_warns_in_a_clone_that_never_had_it(sato):
    git(sato.cwd, "checkout", "-b", "side")
    sato.file.write_text(CODE.replace("PLAN", "TIER"))
    commit(sato)
    sato.run("save", feed="The quota is read from billing/plans.py.")
    git(sato.cwd, "checkout", "main")
    assert warnings(sato) == []
    git(sato.cwd, "merge", "--squash", "side")
    commit(sato, "Squash")
    git(sato.folder, "clone", "--single-branch", sato.cwd.as_uri(), "fresh")
    shutil.copy(sato.cwd / ".git/config", sato.folder / "fresh/.git/config")
    sato.cwd = sato.folder / "fresh"
    assert warnings(sato) == []
    (sato.cwd / "billing/plans.py").unlink()
    deletion = commit(sato)
    assert warnings(sato) == [f"billing/plans.py was deleted since, in commit {deletion}."]


def test_files_are_tied_as_they_are_before_the_commit_and_an_ignored_one_is_not(sato):
    sato.file.write_text("PLANS = load()\n")
    for name, text in (("billing/new.py", CODE), (".gitignore", "local.env"), ("local.env", "PIN=1")):
        (sato.cwd / name).write_text(text)
    sato.run("save", feed="The quota moved from billing/plans.py to billing/new.py; see local.env.")
    commit(sato)
    [hit] = found(sato)["hits"]
    assert (hit["warnings"], list(hit["fingerprints"])) == ([], ["billing/plans.py", "billing/new.py"])
    (sato.cwd / "billing/new.py").write_text("pass\n")
    commit(sato)
    assert "billing/new.py has changed much" in warnings(sato)[0]


def test_line_ends_change_nothing_and_two_renames_are_followed(sato):
    sato.run("save", feed="The quota is read from billing/plans.py.")
    sato.file.write_bytes(CODE.replace("\n", "\r\n").encode())
    commit(sato)
    assert warnings(sato) == []
    for name in ("tiers", "limits"):
        sato.file = sato.file.rename(sato.file.with_stem(name))
        last = commit(sato)
    assert warnings(sato) == [f"billing/plans.py was renamed to billing/limits.py since, in commit {last}."]


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen to sign a commit")
def test_a_person_whose_git_shows_signatures_is_warned_too(sato):
    sato.run("save", feed="The quota is read from billing/plans.py.")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key := sato.folder / "key"], check=True)
    for name, value in {"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true"}.items():
        git(sato.cwd, "config", name, value)
    sato.file.unlink()
    deletion = commit(sato)
    git(sato.cwd, "config", "log.showSignature", "true")
    assert warnings(sato) == [f"billing/plans.py was deleted since, in commit {deletion}."]


def test_paths_that_are_updated_in_a_subfolder_are_stored_from_the_root(sato):
    saved = sato.json("save", feed="The quota is 10 seats.")
    sato.cwd /= "billing"
    assert sato.json("update", saved["id"], "--paths", "plans.py")["paths"] == ["billing/plans.py"]


def test_a_file_in_a_submodule_is_tied(sato):
    git(sato.folder, "clone", sato.cwd.as_uri(), "library")
    git(sato.cwd, "-c", "protocol.file.allow=always", "submodule", "add", str(sato.folder / "library"), "vendor")
    commit(sato)
    sato.run("save", feed="The quota is read from vendor/billing/plans.py.")
    assert warnings(sato) == []
    git(sato.cwd / "vendor", "mv", "billing/plans.py", "billing/tiers.py")
    git(sato.cwd / "vendor", "commit", "-m", "Rename")
    assert "renamed to vendor/billing/tiers.py" in warnings(sato)[0]


def test_an_old_note_on_untouched_files_does_not_warn_of_its_age(sato, running):
    head = git(sato.cwd, "rev-parse", "HEAD").strip()
    running.save("The quota is in billing/plans.py.", project=sato.project, commit=head, written_at="2020-01-01")
    assert "days" not in found(sato)["text"]
    sato.file.write_text(CODE + "PLAN_X = 0\n")
    commit(sato)
    assert "days" in found(sato)["text"]


def test_a_stored_path_is_never_an_option(sato, running):
    (sato.cwd / "--output=made").write_text("x\n")
    commit(sato)
    head = git(sato.cwd, "rev-parse", "HEAD").strip()
    running.save("The quota.", project=sato.project, commit=head, paths=["--output=made", "../up", ":(glob)*"])
    running.save("x", commit="--output=made", status=422)
    (sato.cwd / "--output=made").unlink()
    commit(sato)
    assert found(sato)["hits"][0]["warnings"][0].startswith("--output=made was deleted")
    assert not (sato.cwd / "made").exists()


def test_the_command_updates_settles_and_undoes(sato):
    old = sato.json("save", feed="The quota is 10 seats.")["id"]
    told = sato.run("save", "--mode", "create", "--question", "What is the quota?", feed="The quota is 30 seats.")
    new = told.split()[1]
    assert f"teamrecall settle {new} ID" in told
    settled = sato.json("settle", new, old, "replaces")
    assert [hit["id"] for hit in found(sato)["hits"]] == [new]
    sato.run("undo", settled["settlement_id"])
    assert sato.json("show", old)["superseded_by"] is None
    assert sato.json("update", new, "-", "--title", "Seats", feed="The quota is 40.")["body"] == "The quota is 40."
