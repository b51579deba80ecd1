"""Every kind of spec. Nothing here imports JAX, since the API validates requests with it."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from segfill_models.base import BaseSpec
from segfill_models.fiml.contingency.spec import TableSpec
from segfill_models.fiml.lifetime.spec import LifetimeSpec
from segfill_models.fiml.normal.spec import NormalSpec
from segfill_models.segment.spec import RegressionSpec, SegmentSpec

Spec = Annotated[
    SegmentSpec | RegressionSpec | LifetimeSpec | NormalSpec | TableSpec,
    Field(discriminator="kind"),
]
_SPEC: TypeAdapter[Spec] = TypeAdapter(Spec)


def parse_spec(spec: BaseSpec | Mapping[str, Any]) -> Spec:
    return _SPEC.validate_python(spec)
