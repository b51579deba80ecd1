"""Whether a refit is good enough to replace the current fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from segfill.store.schema import Fit
from segfill_models.base import ModelOnTable, Skill
from segfill_models.columns.spelling import fold
from segfill_models.records import Record

MARGIN = 0.01
"""Skill that a refit may lose on top of two standard errors."""
LEAP = 0.1
"""Skill gained overnight, on top of two standard errors, that suggests a leak."""
SHRINKAGE = 0.3
"""Share of the rows, or of the labelled rows, that a table may lose."""


class Quality(Record):
    """The few figures by which fits are compared."""

    converged: bool
    skill: Skill | None = None
    rows: int | None = None

    @classmethod
    def of(cls, fitted: ModelOnTable) -> Self:
        converged = fitted.model.summary.diagnostics.converged
        return cls(converged=converged, skill=fitted.model.skill, rows=len(fitted.frame))


class Review(Record):
    """Whether a refit became current when it finished, and why."""

    promoted: bool
    reason: str
    warnings: list[str]
    data_rejected: bool = False
    """Whether it was held back for what it found in the table. No fit is then applied to that."""
    optional_columns: list[str] = []
    """Columns that it reads and earlier fits did not. Predictions take them as blank if absent."""


Outcome = Literal["promoted", "held_back", "failed"]


class LastRefit(Record):
    """How the latest attempt to refit a model ended."""

    outcome: Outcome
    reason: str
    at: datetime
    fit_id: str | None = None
    """Null if the request was refused before there was a fit."""


def promoted(reason: str, *warnings: str) -> Review:
    return Review(promoted=True, reason=reason, warnings=list(warnings))


def held(reason: str, *, data_rejected: bool = False) -> Review:
    return Review(promoted=False, reason=reason, warnings=[], data_rejected=data_rejected)


def optional_columns(fit: Fit) -> list[str]:
    return Review.model_validate(fit.review).optional_columns if fit.review else []


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))


def _without(names: Sequence[str], others: Sequence[str]) -> list[str]:
    return [name for name in names if fold(name) not in set(map(fold, others))]


@dataclass(frozen=True)
class Inputs:
    """The columns that a fit's predictions read, and those that its table had."""

    read: Sequence[str] = ()
    present: Sequence[str] = ()
    optional: Sequence[str] = ()

    def gained_since(self, before: "Inputs") -> list[str]:
        return _without(self.read, before.read)

    def _renamed_since(self, before: "Inputs") -> tuple[list[str], list[str]]:
        gone, new = _without(before.read, self.present), _without(self.read, before.present)
        return (gone, new) if gone and new else ([], [])

    def optional_since(self, before: "Inputs") -> list[str]:
        """A renamed column is not among them: its callers would get a guess made without it."""
        required = [*_without(before.read, before.optional), *self._renamed_since(before)[1]]
        return _without(self.read, required)

    def warnings_since(self, before: "Inputs") -> list[str]:
        gone, new = self._renamed_since(before)
        warnings = []
        if gone:
            warnings.append(
                f"{_listed(gone)} left the table and {_listed(new)} came. Callers of predictions "
                "get 422 until they send the new name."
            )
        if added := _without(self.gained_since(before), new):
            warnings.append(
                f"It now also reads {_listed(added)}. Predictions are better for callers who "
                "send that too."
            )
        return warnings


def shrinkage(what: str, before: int, after: int) -> str | None:
    shrank = after < (1 - SHRINKAGE) * before
    return f"The {what} shrank from {before:,} to {after:,}." if shrank else None


def _exceeds(one: Skill, other: Skill, margin: float) -> bool:
    return one.estimate - other.estimate > 2 * math.hypot(one.se, other.se) + margin


def _fault(new: Quality, standard: Quality) -> str | None:
    if new.skill and standard.skill:
        if fault := shrinkage("labelled rows", standard.skill.labelled, new.skill.labelled):
            return fault
        if _exceeds(standard.skill, new.skill, MARGIN):
            change = f"from {standard.skill.estimate:.3f} to {new.skill.estimate:.3f}"
            return f"Skill fell {change}, which is more than chance explains."
    return shrinkage("rows", standard.rows or 0, new.rows or 0)


def compare(
    new: Quality, current: Quality, recent: Sequence[Quality], gained: Sequence[str] = ()
) -> Review:
    """`recent` is there so that losses cannot add up a night at a time."""
    if fault := _fault(new, current):
        return held(fault, data_rejected=True)
    if fault := next(filter(None, (_fault(new, standard) for standard in recent)), None):
        return held(f"{fault} That took several refits.", data_rejected=True)
    if new.skill is None or current.skill is None:
        return promoted("The refit converged.")
    change = f"from {current.skill.estimate:.3f} to {new.skill.estimate:.3f}"
    warnings = []
    if _exceeds(new.skill, current.skill, LEAP):
        warnings.append(
            f"Skill jumped {change} with {_listed(gained)}. That is good news, unless it is filled "
            "in from the label."
            if gained
            else f"Skill jumped {change}. Check that no column now gives the label away."
        )
    return promoted(f"Skill held up, going {change}.", *warnings)
