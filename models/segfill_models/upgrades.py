"""Brings a model that an earlier release saved up to today's fields."""

import json
from typing import Any

FORMAT = 2
"""Of what `save` writes. 0.1.0 wrote format 1."""

_LEARNER_KINDS = {"tallies": "target_encoding"}


def _scorer_from_1(scorer: dict[str, Any]) -> None:
    """Format 1 knew the group and the outcome by their places, and had its own words."""
    inputs = scorer["inputs"]
    if scorer.pop("grouped"):
        inputs["group"] = inputs["categories"].pop()
    if scorer["kind"] == "segment_regression":
        scorer["outcome"] = inputs["numbers"][0]["name"]
        return
    scorer["learners"] = scorer.pop("sources")
    for learner in scorer["learners"]:
        learner["kind"] = _LEARNER_KINDS.get(learner["kind"], learner["kind"])
        learner["outputs"], learner["fold_models"] = learner.pop("channels"), learner.pop("members")
        if learner["kind"] == "outcome":
            for regression in learner["fold_models"]:
                _scorer_from_1(regression)


def upgraded(document: bytes, format: int) -> bytes:
    if format == FORMAT:
        return document
    if format > FORMAT:
        raise ValueError("The model was saved by a newer release of segfill. Upgrade to load it.")
    model = json.loads(document)
    if model["family"] == "segment":
        _scorer_from_1(model["scorer"])
    return json.dumps(model).encode()
