"""Compiling takes longer than most fits, so tables of about one size must share their code."""

import os
import subprocess
import sys

import jax
import polars as pl
import pytest
from tests.support.deals import SPEC, deals

from segfill_models import fit
from segfill_models.inference.runtime import trim_cache

SPECS = [
    SPEC,
    {"kind": "segment", "segment": "Segment", "exclude": ["Truth", "Id"]},
    {"kind": "lifetime", "time": "Amount", "event": "Won", "covariates": ["Region"]},
]


@pytest.fixture
def compiled():
    """The name of each function that JAX prepares for a new shape, cached on disk or not."""
    names = []

    def listen(event, _seconds, fun_name=None):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            names.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(listen)
    jax.jit(lambda x: x + 1)(0)
    assert names.pop(), "JAX has renamed the event"
    yield names
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec["kind"])
def test_a_second_table_of_about_the_same_size_compiles_nothing(spec, compiled):
    for seed, rows in enumerate([600, 620]):
        compiled.clear()
        fit(deals(rows, seed).with_columns(Won=pl.col("Seats") > 5), spec)
    assert compiled == []


def test_another_process_finds_the_compiled_code_and_gives_the_same_digits(tmp_path):
    script = (
        "from tests.support.deals import SPEC, deals; from segfill_models import fit;"
        "print(fit(deals(), SPEC).summary.model_dump_json())"
    )

    def fit_with(hash_seed):
        variables = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path), "PYTHONHASHSEED": hash_seed}
        summary = subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | variables
        )
        return summary, sorted(tmp_path.iterdir())

    assert fit_with("1") == fit_with("2")


def test_the_cache_keeps_what_was_used_last_and_what_is_not_its_own(tmp_path):
    for name, used_at in [("a-cache", 3), ("b-cache", 1), ("c-cache", 2), ("notes", 0)]:
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (used_at, 0))
    trim_cache(tmp_path, most_bytes=25)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a-cache", "c-cache", "notes"]
