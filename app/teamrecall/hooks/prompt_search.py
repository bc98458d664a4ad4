"""The searches that a prompt sets off. The main one stays within the caller's project, so that words are as rare as
they are there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from teamrecall.hooks.hearing import Heard, hear
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.view import View
from teamrecall.language.models.interfaces import Floats
from teamrecall.language.models.loading import is_default
from teamrecall.memory.place import GENERAL
from teamrecall.recall.about_files import files_asked_about
from teamrecall.recall.pipeline import Pipeline, Retrieved
from teamrecall.recall.query import LONGEST_SHORT_QUERY
from teamrecall.recall.shapes import Conversation, RecallRequest


@dataclass(frozen=True)
class Found:
    heard: Heard
    at_home: Retrieved  # for the subject, within the caller's project and `general`
    in_context: Callable[[], Retrieved | None]  # the same for the prompt with the agent's last words, once it is needed
    anywhere: Retrieved | None  # for the subject, in every project
    lessons: Retrieved | None  # for the subject, among the project's commits
    vector: Floats | None  # the subject's, if it is from the embedder that the weights were fitted with


def search_for_prompt(pipeline: Pipeline, view: View, request: RecallRequest, scope: Scope) -> Found:
    project = request.project or (request.near.project if request.near else None) or ""
    heard = hear(request.query, project, request.conversation or Conversation())
    home, near = scope, request.near and request.near.model_copy(update={"project": None})
    if project and not request.project:
        projects = view.caller.aliases.keys("project", project) | {GENERAL}
        home = replace(scope, axes=scope.axes | {"project": projects})

    def at_home(text: str, *, commits: bool = False) -> Retrieved:
        asked = request.model_copy(update={"query": text, "near": near})
        return pipeline.retrieve(view, asked, replace(home, commits=commits))

    is_short = len(request.query) < LONGEST_SHORT_QUERY
    asks_for_a_story = is_short and files_asked_about(view, request.query, request.paths, project)
    if asks_for_a_story and (story := pipeline.retrieve(view, request, home)).listed:
        return Found(replace(heard, merely_assents=False), story, lambda: None, None, None, None)
    subject = at_home(heard.subject)
    in_context = cache(lambda: at_home(heard.in_context) if heard.in_context and subject.matches else None)
    anywhere = None
    # Work is done in this project. Only a question or an error may have its answer in another.
    wants_an_answer = (heard.is_a_question or heard.quotes_an_error) and subject.listed is None
    if home != scope and wants_an_answer:
        anywhere = pipeline.retrieve(
            view, request.model_copy(update={"query": heard.subject}), replace(scope, commits=False)
        )
    lessons = (
        at_home(heard.subject, commits=True) if wants_an_answer and view.count(replace(home, commits=True)) else None
    )
    is_fitted = subject.matches and pipeline.embedder and is_default(pipeline.embedder)
    return Found(heard, subject, in_context, anywhere, lessons, subject.matches[0].vector if is_fitted else None)
