"""Whether a refit is good enough to replace the current fit."""

import math
from collections.abc import Sequence
from typing import Self

from segfill_models import Model
from segfill_models.records import Record
from segfill_models.segment.model import SegmentModel

MARGIN = 0.01
"""Skill that a refit may lose on top of two standard errors."""
LEAP = 0.1
"""Skill gained overnight, on top of two standard errors, that suggests a leak."""
SHRINKAGE = 0.3
"""Share of the labelled rows that a refit may lose."""


class Skill(Record):
    """How much a segment fit learned, and from how many labels."""

    estimate: float
    se: float
    labelled: int

    def exceeds(self, other: Self, margin: float) -> bool:
        return self.estimate - other.estimate > 2 * math.hypot(self.se, other.se) + margin


class Quality(Record):
    """The few figures by which fits are compared."""

    converged: bool
    skill: Skill | None = None

    @classmethod
    def of(cls, model: Model) -> Self:
        skill = None
        if isinstance(model, SegmentModel):
            scores = model.evaluation.held_out
            skill = Skill(
                estimate=scores.skill, se=scores.skill_se, labelled=model.summary.labelled
            )
        return cls(converged=model.summary.diagnostics.converged, skill=skill)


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
    if current.exceeds(new, MARGIN):
        return held(f"Skill fell {change}, which is more than chance explains.")
    warnings = []
    if new.exceeds(current, LEAP):
        warnings.append(f"Skill jumped {change}. Check that no column now gives the label away.")
    best = max(recent, key=lambda skill: skill.estimate, default=current)
    if best.exceeds(new, MARGIN):
        warnings.append(
            f"Skill has declined to {new.estimate:.3f} from a recent best of {best.estimate:.3f}."
        )
    return promoted(f"Skill held up, going {change}.", *warnings)
