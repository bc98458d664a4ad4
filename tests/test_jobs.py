import threading

from teamrecall.errors import Unavailable
from teamrecall.runtime.jobs import Job
from tests.support import eventually


def test_a_job_survives_any_error_and_reports_it_until_it_works_again():
    errors, reports = [KeyError("a memory's text"), Unavailable("the disk is full")], []

    def step():
        if errors:
            raise errors.pop(0)
        return 60

    job = Job("sample", step, retry_seconds=(0.01, 0.02))
    job.start(lambda name, problem: reports.append(problem))
    eventually(lambda: len(reports) == 3)
    job.stop()
    assert reports == ["KeyError; the server's log has the details", "the disk is full", ""]


def test_a_failing_job_shows_in_health_and_doctor(server):
    server.env["TEAMRECALL_GIT"] = "sync"
    server.write(".git/HEAD", "not a repository")
    server.start()
    eventually(lambda: len(server.get("/healthz").get("problems", ())) == 2)
    assert server.get("/healthz")["status"] == "degraded"
    assert "`git commit` is failing: git rev-parse failed" in server.run("doctor", status=1)


def test_waking_ends_the_wait_and_stopping_finishes():
    wake, steps = threading.Event(), []
    job = Job("sample", lambda: steps.append("step") or 600, wake=wake, finish=lambda: steps.append("finish"))
    job.start(print)
    eventually(lambda: steps)
    wake.set()
    eventually(lambda: len(steps) == 2)
    job.stop()
    assert steps == ["step", "step", "finish"]
