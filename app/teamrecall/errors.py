"""Every refusal the server can make. A message names the cause and the next step."""


class TeamrecallError(Exception):
    status = 503
    code = "unavailable"


class Invalid(TeamrecallError):
    status = 422
    code = "invalid"


class BadRequest(Invalid):
    """Where a protocol prescribes this status."""

    status = 400


class TooLarge(TeamrecallError):
    status = 413
    code = "too_large"


class Unauthorized(TeamrecallError):
    status = 401
    code = "unauthorized"


class Forbidden(TeamrecallError):
    status = 403
    code = "forbidden"


class NotFound(TeamrecallError):
    status = 404
    code = "not_found"


class Conflict(TeamrecallError):
    status = 409
    code = "conflict"


class Changed(TeamrecallError):
    """The memory is no longer the version that the caller read."""

    status = 412
    code = "changed"


class RateLimited(TeamrecallError):
    status = 429
    code = "rate_limited"


class Unavailable(TeamrecallError):
    """A fault on the server's side, such as a full disk. The same request may work later."""


class ModelUnavailable(Unavailable):
    code = "model_unavailable"


class EditedMeanwhile(Conflict):
    """Somebody changed the file between our reading and our writing. Nothing was written."""
