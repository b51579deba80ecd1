"""Turns any exception into a problem document, for a reply or for a failed fit."""

import errno
import logging

from sqlalchemy import exc

from segfill.errors import Problem, ServiceError
from segfill.store.database import NewerDatabaseError, is_storage_full, is_unavailable
from segfill.tables import TableError, TooLarge
from segfill_models import FitError, SpecError

log = logging.getLogger(__name__)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def problem_for(error: Exception) -> Problem:
    """Passes on only the messages written for clients; others may quote cells or passwords."""
    match error:
        case ServiceError():
            return Problem.of(error.status, str(error))
        case NewerDatabaseError():
            return Problem.of(503, str(error))
        case TooLarge():
            return Problem.of(413, str(error))
        case TableError() | SpecError() | FitError():
            return Problem.of(422, str(error))
        case exc.IntegrityError():
            return Problem.of(409, "Something that this depends on has just changed. Try again.")

    log.error("unexpected error", exc_info=error)
    if is_storage_full(error) or (isinstance(error, OSError) and error.errno in _NO_ROOM):
        return Problem.of(507, "The disk is full or cannot be written, so nothing was stored.")
    if is_unavailable(error):
        return Problem.of(503, "The database is not answering. Try again shortly.")
    if isinstance(error, MemoryError):
        return Problem.of(507, "There was not enough memory. Use fewer rows or columns.")
    return Problem.of(500, "An unexpected error occurred. The service's log says where.")
