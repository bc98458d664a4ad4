"""Texts that pages look up by a value, such as a phase. They are listed here so that the catalogues get them."""


def _(text: str) -> str:
    return text


def pgettext(_context: str, text: str) -> str:
    return text


PHASES = (
    _("requirements"),
    _("investigation"),
    _("design"),
    _("implementation"),
    _("review"),
    _("test"),
    _("release"),
    _("operation"),
)
SIGNALS = (
    _("meaning"),
    _("words"),
    _("lent"),
    _("identifier"),
    _("near"),
    _("date"),
    _("length"),
    _("feedback"),
    _("pasted"),
    _("reranker"),
    _("outdated"),
)
WHY_DROPPED = (
    _("over the limit"),
    _("far behind the best hit"),
    _("does not fit the query well enough"),
    _("lacks the ticket that was asked for"),
    _("a near-copy of a better hit"),
    _("a near-copy of a newer hit"),
)
STATUSES = (_("superseded"), _("expired"), _("rejected"), _("deprecated"), _("withdrawn"))
USES = (_("opened"), _("used"), _("hint"), _("instruct"), _("inject"))
CHARTS = (_("Recalls"), _("Reuses"), _("Saves"), _("Top three, live"), _("Found nothing"))
DETAILS = (_("Title"), _("Summary"), _("Tags"), _("Place"), _("Rule"), _("pinned"), _("Image"))
FIELDS = (
    *(pgettext("field", "body"), pgettext("field", "title"), pgettext("field", "summary"), pgettext("field", "tags")),
    *(pgettext("field", "project"), pgettext("field", "work_unit"), pgettext("field", "phase")),
    *(pgettext("field", "role"), pgettext("field", "owner"), pgettext("field", "files")),
    *(pgettext("field", "questions"), pgettext("field", "expires"), pgettext("field", "applies_to")),
    *(pgettext("field", "query"), pgettext("field", "paths")),
)
