"""A Rust panic is no `Exception`. It cannot be provoked at will, so these tests plant one."""

import asyncio
from datetime import timedelta

import httpx
import polars as pl
import pytest
from tests.support.api import refused
from tests.support.database import migrated
from tests.support.deals import SPEC, csv, deals

import segfill_models
from segfill.api.app import create_app
from segfill.jobs import execution
from segfill.services.access import Keyring
from segfill.services.data import datasets
from segfill.services.fitting import attempts, fits
from segfill.services.named_models import models, refits
from segfill.store import fits as stored_fits
from segfill.store import models as stored_models


def panic(*_, **__):
    raise pl.exceptions.PanicException("at a cell")


@pytest.fixture
def context(tmp_path):
    with migrated({"data_dir": tmp_path}) as context:
        yield context


@pytest.fixture
def dataset_id(context):
    return datasets.create(context, datasets.Incoming(csv(deals()))).dataset_id


def test_a_request_that_panics_gets_a_problem_document(context, monkeypatch):
    async def upload():
        transport = httpx.ASGITransport(create_app(context, Keyring(context)))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.post("/v1/datasets", content=b"a\n1\n")

    monkeypatch.setattr(datasets, "read_table", panic)
    assert "a cell" not in refused(asyncio.run(upload()), 500)


def test_a_fit_that_panics_fails_and_its_process_goes_on(context, dataset_id, monkeypatch):
    fit_id = fits.submit(context, dataset_id, segfill_models.parse_spec(SPEC), None).id
    monkeypatch.setattr(segfill_models, "fit_table", panic)
    execution.carry_out(context, attempts.begin(context.database, fit_id), print)
    with context.database.read() as session:
        fit = stored_fits.get(session, fit_id)
    assert (fit.status, fit.error["status"]) == ("failed", 500)


def test_a_scheduled_refit_that_panics_is_recorded(context, dataset_id, monkeypatch):
    definition = {"dataset_id": dataset_id, "spec": SPEC, "schedule": {"cron": "0 2 * * *"}}
    model, _ = models.define(context, "nightly", models.ModelDefinition(**definition))
    monkeypatch.setattr(refits, "refit", panic)
    refits.run_scheduled(context, "nightly", model.next_run_at + timedelta(seconds=1))
    with context.database.read() as session:
        assert [fit.status for fit in stored_models.refits(session, "nightly")] == ["failed"]
