"""Frozen records of arrays and text, and their one storage format: JSON inside an npz archive."""

import io
from typing import Annotated, Any, TypeVar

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
_DOCUMENT = "document"


def _stash(array: NDArray[Any], info: SerializationInfo[Any]) -> object:
    if info.context is None:
        return array
    name = f"array{len(info.context)}"
    info.context[name] = array
    return name


def _fetch(value: Any, info: ValidationInfo[Any]) -> NDArray[Any]:
    return np.asarray(value if info.context is None else info.context[value])


Array = Annotated[NDArray[Any], PlainValidator(_fetch), PlainSerializer(_stash)]


class Record(BaseModel):
    """Base of every spec, report and fitted model. Attribute docstrings reach the OpenAPI file."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )


def pack(record: Record) -> bytes:
    arrays: dict[str, Any] = {}
    document = record.model_dump_json(context=arrays).encode()
    arrays[_DOCUMENT] = np.frombuffer(document, np.uint8)
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    return archive.getvalue()


def unpack(packed: bytes, shape: TypeAdapter[T]) -> T:
    with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
        return shape.validate_json(arrays[_DOCUMENT].tobytes(), context=arrays)
