"""Every failure that a user can act on. The message names the cause and the fix."""


class CortexError(Exception):
    """The root. `code` is stable; `status` is what HTTP answers."""

    code = "failed"
    status = 500


class Invalid(CortexError):
    code = "invalid"
    status = 422


class TooLarge(CortexError):
    code = "too_large"
    status = 413


class Unauthorized(CortexError):
    code = "unauthorized"
    status = 401


class Forbidden(CortexError):
    code = "forbidden"
    status = 403


class NotFound(CortexError):
    code = "not_found"
    status = 404


class Conflict(CortexError):
    code = "conflict"
    status = 409


class Unavailable(CortexError):
    """The daemon or its database cannot be reached. The same call may succeed later."""

    code = "unavailable"
    status = 503


def from_problem(code: str, detail: str) -> CortexError:
    """The error that a problem-details reply stands for."""
    known = {error.code: error for error in CortexError.__subclasses__() if error.__module__ == __name__}
    return known.get(code, CortexError)(detail)
