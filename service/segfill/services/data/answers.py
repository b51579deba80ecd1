"""The answers to spot checks that bear on a table's labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl
from sqlalchemy.orm import Session

from segfill.store import spot_checks
from segfill.store.schema import Version
from segfill_models import Spec
from segfill_models.segment.spec import LabelSpec
from segfill_models.segment.spot_checks.answers import Check, with_answers
from segfill_models.segment.spot_checks.row_keys import RowKey


@dataclass(frozen=True)
class Answers:
    checks: Sequence[Check] = ()
    last: int = 0
    """The id of the newest answer among them, by which a fit finds the same ones again."""

    @classmethod
    def gather(cls, session: Session, version: Version, spec: Spec, up_to: int | None) -> Self:
        about = version.dataset_id, spec.label_column
        last = spot_checks.last_answer(session, *about) if up_to is None else up_to
        checks = [
            Check(key, spot_checks.order_of(check), check.labels(last))
            for check in (spot_checks.about(session, *about) if last else [])
            if (key := RowKey.model_validate(check.row_key)).is_in(version.column_names)
        ]
        return cls(checks, last)

    @property
    def columns(self) -> list[str]:
        """Those by which the checks know their rows."""
        return [name for check in self.checks for name in check.key.columns]

    def entered(self, frame: pl.DataFrame, spec: Spec, cells: pl.DataFrame) -> pl.DataFrame:
        if not isinstance(spec, LabelSpec):
            return frame
        return with_answers(frame, spec.label_rule, cells, self.checks)
