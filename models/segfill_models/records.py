"""Frozen records of arrays and text, and their one storage format: JSON inside an npz archive."""

import hashlib
import io
from collections.abc import Callable
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    TypeAdapter,
    ValidationInfo,
)

T = TypeVar("T")
_DOCUMENT, _FORMAT = "document", "format"
_SHARED = "shared-"


def _stash(array: NDArray[Any], info: SerializationInfo[Any]) -> object:
    if info.context is None:
        return array
    name = f"array{len(info.context)}"
    info.context[name] = array
    return name


def _stash_file(content: bytes, info: SerializationInfo[Any]) -> object:
    name = _SHARED + hashlib.sha256(content).hexdigest()
    if info.context is not None:
        info.context[name] = np.frombuffer(content, np.uint8)
    return name


def _fetch(value: Any, info: ValidationInfo[Any]) -> Any:
    return value if info.context is None else info.context(value)


Array = Annotated[
    NDArray[Any],
    PlainValidator(lambda value, info: np.asarray(_fetch(value, info))),
    PlainSerializer(_stash),
]
SharedFile = Annotated[
    bytes,
    PlainValidator(lambda value, info: bytes(_fetch(value, info))),
    PlainSerializer(_stash_file),
]
"""Bytes that many records have alike, which a store may keep once, by their digest."""


class Record(BaseModel):
    """Base of every spec, report and fitted model. Attribute docstrings reach the OpenAPI file."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )

    def changed(self, **changes: object) -> Self:
        """A copy with other fields. `model_copy` would carry cached properties over."""
        return type(self)(
            **{name: getattr(self, name) for name in type(self).model_fields} | changes
        )


def pack(record: Record, format: int, shared: dict[str, bytes] | None) -> bytes:
    arrays: dict[str, Any] = {}
    document = record.model_dump_json(context=arrays).encode()
    if shared is not None:
        for name in [name for name in arrays if name.startswith(_SHARED)]:
            shared[name] = arrays.pop(name).tobytes()
    arrays |= {_DOCUMENT: np.frombuffer(document, np.uint8), _FORMAT: format}
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    return archive.getvalue()


def unpack(
    packed: bytes,
    shape: TypeAdapter[T],
    upgraded: Callable[[bytes, int], bytes],
    shared: Callable[[str], bytes] | None,
) -> T:
    with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:

        def fetch(name: str) -> object:
            return shared(name) if shared and name not in arrays else arrays[name]

        document = upgraded(arrays[_DOCUMENT].tobytes(), int(arrays.get(_FORMAT, 1)))
        return shape.validate_json(document, context=fetch)
