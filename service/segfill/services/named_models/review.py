"""Whether a refit is good enough to replace the current fit."""

import math
from collections.abc import Sequence
from typing import Self

from segfill_models import Model
from segfill_models.base import Skill
from segfill_models.records import Record

MARGIN = 0.01
"""Skill that a refit may lose on top of two standard errors."""
LEAP = 0.1
"""Skill gained overnight, on top of two standard errors, that suggests a leak."""
SHRINKAGE = 0.3
"""Share of the labelled rows that a refit may lose."""


def _exceeds(one: Skill, other: Skill, margin: float) -> bool:
    return one.estimate - other.estimate > 2 * math.hypot(one.se, other.se) + margin


class Quality(Record):
    """The few figures by which fits are compared."""

    converged: bool
    skill: Skill | None = None

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(converged=model.summary.diagnostics.converged, skill=model.skill)


class Review(Record):
    """Whether a refit became current when it finished, and why."""

    promoted: bool
    reason: str
    warnings: list[str]


def promoted(reason: str, *warnings: str) -> Review:
    return Review(promoted=True, reason=reason, warnings=list(warnings))


def held(reason: str) -> Review:
    return Review(promoted=False, reason=reason, warnings=[])


def compare(new: Skill, current: Skill, recent: Sequence[Skill]) -> Review:
    if new.labelled < (1 - SHRINKAGE) * current.labelled:
        return held(f"The labelled rows shrank from {current.labelled:,} to {new.labelled:,}.")
    change = f"from {current.estimate:.3f} to {new.estimate:.3f}"
    if _exceeds(current, new, MARGIN):
        return held(f"Skill fell {change}, which is more than chance explains.")
    warnings = []
    if _exceeds(new, current, LEAP):
        warnings.append(f"Skill jumped {change}. Check that no column now gives the label away.")
    best = max(recent, key=lambda skill: skill.estimate, default=current)
    if _exceeds(best, new, MARGIN):
        warnings.append(
            f"Skill has declined to {new.estimate:.3f} from a recent best of {best.estimate:.3f}."
        )
    return promoted(f"Skill held up, going {change}.", *warnings)
