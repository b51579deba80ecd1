"""A Rust panic is no `Exception`. It cannot be provoked at will, so these tests plant one."""

import asyncio
from datetime import timedelta

import httpx
import polars as pl
import pytest
from tests.service.support import SPEC, csv, deals, refused

import segfill_models
from segfill.api.app import create_app
from segfill.jobs import fitting
from segfill.services import attempts, datasets, fits, models, refits
from segfill.services.access import Keyring
from segfill.services.backend import Backend
from segfill.settings import Settings
from segfill.store import fits as stored_fits
from segfill.store import models as stored_models
from segfill.store.migrate import migrate


def panic(*_):
    raise pl.exceptions.PanicException("at a cell")


@pytest.fixture
def backend(tmp_path):
    backend = Backend(Settings(data_dir=tmp_path))
    migrate(backend.database)
    yield backend
    backend.database.engine.dispose()


@pytest.fixture
def dataset_id(backend):
    return datasets.create(backend, datasets.Incoming(csv(deals()))).dataset_id


def test_a_request_that_panics_gets_a_problem_document(backend, monkeypatch):
    async def upload():
        transport = httpx.ASGITransport(create_app(backend, Keyring(backend)))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.post("/v1/datasets", content=b"a\n1\n")

    monkeypatch.setattr(datasets, "read_table", panic)
    assert "a cell" not in refused(asyncio.run(upload()), 500)


def test_a_fit_that_panics_fails_and_its_process_goes_on(backend, dataset_id, monkeypatch):
    fit_id = fits.submit(backend, dataset_id, segfill_models.parse_spec(SPEC), None).id
    monkeypatch.setattr(segfill_models, "fit", panic)
    fitting._carry_out(backend, attempts.begin(backend.database, fit_id), print)
    with backend.database.read() as session:
        fit = stored_fits.get(session, fit_id)
    assert (fit.status, fit.error["status"]) == ("failed", 500)


def test_a_scheduled_refit_that_panics_is_recorded(backend, dataset_id, monkeypatch):
    definition = {"dataset_id": dataset_id, "spec": SPEC, "schedule": {"cron": "0 2 * * *"}}
    model, _ = models.define(backend, "nightly", models.ModelDefinition(**definition))
    monkeypatch.setattr(refits, "refit", panic)
    refits.run_scheduled(backend, "nightly", model.next_run_at + timedelta(seconds=1))
    with backend.database.read() as session:
        assert [fit.status for fit in stored_models.refits(session, "nightly")] == ["failed"]
