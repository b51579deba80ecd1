"""The ways in which the service refuses a request, and the document that tells the client."""

from http import HTTPStatus
from typing import ClassVar

from pydantic import BaseModel, ConfigDict


class FieldFault(BaseModel):
    """One thing wrong with a request."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    detail: str
    pointer: str | None = None
    """JSON pointer to the part of the body at fault."""
    parameter: str | None = None
    """Name of the path, query or header parameter at fault."""


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """What went wrong, and what to do about it."""
    errors: list[FieldFault] = []

    @classmethod
    def of(cls, status: int, detail: str, errors: list[FieldFault] | None = None) -> "Problem":
        title = HTTPStatus(status).phrase
        return cls(title=title, status=status, detail=detail, errors=errors or [])


class ServiceError(Exception):
    """A refusal whose message is written for the client."""

    status: ClassVar[int]


class MalformedError(ServiceError):
    status = 400


class UnauthorizedError(ServiceError):
    status = 401


class ForbiddenError(ServiceError):
    status = 403


class NotFoundError(ServiceError):
    status = 404

    def __init__(self, kind: str, name: object) -> None:
        super().__init__(f"There is no {kind} {name!r}.")


class ConflictError(ServiceError):
    status = 409


class StaleVersionError(ServiceError):
    status = 412


class InvalidError(ServiceError):
    status = 422


class QueueFullError(ServiceError):
    status = 429


class SourceError(ServiceError):
    status = 502


class BusyError(ServiceError):
    status = 503


class StartupError(Exception):
    """The process cannot run as it is configured. The message is written for the operator."""
