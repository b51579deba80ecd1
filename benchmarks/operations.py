"""Everything that a user can do with one table, as named steps for a benchmark to time."""

import functools
import io
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from tests.support.server import SEGFILL, Server

from benchmarks.measuring import run_watched

Step = Callable[[], Any]
Plan = Callable[[], Step]
"""Does whatever must come first, such as writing a file, and returns the step to be timed."""

_MOST_WORKBOOK_CELLS = 2_000_000
_MOST_NORMAL_COLUMNS = 20
_SEGMENT_RESULTS = (
    "summary",
    "evaluation",
    "probabilities",
    "probabilities?format=csv",
    "probabilities?format=parquet",
    "filled",
    "filled?format=parquet",
    "filled?reasons=true",
    "explanations?limit=100",
    "totals?column=amount",
    "totals?column=amount&by=opened",
    "missingness",
    "report",
)


class Operations:
    """Any plan can run alone: it uploads and fits what it needs, unless an earlier one has."""

    def __init__(self, server: Server, frame: pl.DataFrame, folder: Path, model_name: str) -> None:
        self.server, self.frame, self.folder = server, frame, folder
        self.model_path = f"/v1/models/{model_name}"
        labels = {"segment": "industry", "id_column": "id"}
        measures = [name for name in frame.columns if name.startswith("measure")]
        self.specs: dict[str, dict[str, Any]] = {
            "segment_regression": {**labels, "outcome": "amount", "covariates": ["product"]},
            "segment": dict(labels),
            "lifetime": {"time": "days", "event": "closed", "covariates": ["amount", "product"]},
            "normal": {"columns": measures[:_MOST_NORMAL_COLUMNS]},
            "table": {"row": "industry", "column": "region"},
        }
        for kind, spec in self.specs.items():
            spec["kind"] = kind
        self.file = functools.cache(self._file)
        self.dataset = functools.cache(lambda: server.upload(self.file("csv"), id_column="id"))
        self.fit = functools.cache(lambda kind: server.fit(self.dataset(), self.specs[kind]))
        self.model = functools.cache(self._model)

    def _file(self, format: str) -> bytes:
        written = io.BytesIO()
        getattr(self.frame, f"write_{'excel' if format == 'xlsx' else format}")(written)
        return written.getvalue()

    def _request(self, method: str, path: str, **options: Any) -> Step:
        return partial(self.server.call, method, path, **options)

    def _of_fit(self, kind: str, path: str, method: str = "GET", **options: Any) -> Step:
        return self._request(method, f"/v1/fits/{self.fit(kind)}/{path}", **options)

    def _upload(self, format: str) -> Step:
        return partial(self.server.upload, self.file(format))

    def _fitting(self, kind: str) -> Step:
        self.dataset()
        return partial(self.fit, kind)

    def _paging(self, kind: str) -> Step:
        path = f"/v1/fits/{self.fit(kind)}/probabilities"

        def read_every_page() -> None:
            page = self.server.read(path, limit=10_000, top=3)
            while page["next"]:
                page = self.server.read(path, limit=10_000, top=3, cursor=page["next"])

        return read_every_page

    def _predicting(self, kind: str, rows: int, format: str) -> Step:
        content = self.frame.head(rows).write_csv()
        return self._of_fit(kind, f"predictions?format={format}&top=3", "POST", content=content)

    def _answering(self) -> Step:
        check = self._of_fit("segment", "spot-checks", "POST")().json()
        answers = [{"row": i["row"], "label": i["top"][0]["segment"]} for i in check["items"]]
        path = f"/v1/spot-checks/{check['id']}/answers"

        def answer_and_refit() -> None:
            self.server.call("POST", path, json={"answers": answers})
            self.server.fit(self.dataset(), self.specs["segment"])

        return answer_and_refit

    def _model(self) -> str:
        definition = {"dataset_id": self.dataset(), "spec": self.specs["segment_regression"]}
        self.server.call("PUT", self.model_path, json=definition)
        self._refit()
        return self.model_path

    def _refit(self) -> None:
        fit = self.server.wait(self.server.call("POST", f"{self.model_path}/refits").json()["id"])
        if fit["status"] != "succeeded":
            raise RuntimeError(f"the refit {fit['status']}: {fit['error']}")

    def _changing(self, method: str, rows: int) -> Step:
        changed = self.frame.head(rows).with_columns(pl.col("amount") + rows)
        return self._request(method, f"/v1/datasets/{self.dataset()}", content=changed.write_csv())

    def _refitting(self) -> Step:
        self.model()
        self._changing("PATCH", 10)()
        return self._refit

    def _command(self, name: str, *options: object) -> Step:
        (table := self.folder / "deals.csv").write_bytes(self.file("csv"))
        (self.folder / "spec.json").write_text(json.dumps(self.specs["segment_regression"]))
        return partial(run_watched, [SEGFILL, name, table, *options])

    def plans(self) -> Iterator[tuple[str, Plan]]:
        rows = len(self.frame)
        for format in ("csv", "parquet", "json", "xlsx"):
            if format != "xlsx" or rows * self.frame.width <= _MOST_WORKBOOK_CELLS:
                yield f"upload {format}", partial(self._upload, format)
        for kind in self.specs:
            yield f"{kind}: fit", partial(self._fitting, kind)
            labelling = kind.startswith("segment")
            for path in _SEGMENT_RESULTS if labelling else ("summary", "filled", "report"):
                yield f"{kind}: {path}", partial(self._of_fit, kind, path)
            if labelling:
                yield f"{kind}: every page", partial(self._paging, kind)
                yield f"{kind}: predict one", partial(self._predicting, kind, 1, "json")
                yield f"{kind}: predict all", partial(self._predicting, kind, rows, "csv")
        yield "spot check: draw", partial(self._of_fit, "segment", "spot-checks", "POST")
        yield "spot check: answer and refit", self._answering
        yield "model: refit", self._refitting
        for method, path in (("GET", "filled"), ("GET", "totals"), ("POST", "write-backs")):
            yield f"model: {path}", partial(self._of_model, method, path)
        yield "dataset: upsert 100", partial(self._changing, "PATCH", 100)
        yield "dataset: replace", partial(self._changing, "PUT", rows)
        for path in ("/v1/datasets", "/v1/fits", "/v1/models", "/health/ready", "/metrics"):
            yield f"GET {path}", partial(self._request, "GET", path)
        query = {"correlation": 0.3, "pass_rate": 0.2}
        yield "selection", partial(self._request, "POST", "/v1/selection-correction", json=query)
        yield "dataset: delete", self._deleting
        filled, spec = self.folder / "filled.csv", self.folder / "spec.json"
        yield "command: fill", partial(self._command, "fill", "--segment", "industry", "-o", filled)
        yield "command: fit", partial(self._command, "fit", "--spec", spec)

    def _of_model(self, method: str, path: str) -> Step:
        return self._request(method, f"{self.model()}/{path}")

    def _deleting(self) -> Step:
        return self._request("DELETE", f"/v1/datasets/{self.server.upload(self.file('csv'))}")
