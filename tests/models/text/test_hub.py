import socket
import subprocess
import sys

import numpy as np
import pytest

from segfill_models import FitError
from segfill_models.text import hub


@pytest.fixture(scope="module")
def encoder():
    return hub.find_encoder(hub.DEFAULT, patience=None)


def test_the_encoder_knows_what_words_mean(encoder):
    dentist, health, mining = encoder.encode(["dentist", "health care", "mining"]).astype(float)
    assert dentist @ health / np.linalg.norm(health) > dentist @ mining / np.linalg.norm(mining)


def test_a_folder_serves_as_the_encoder(encoder, tmp_path):
    with pytest.raises(FitError, match=r"tokenizer\.json"):
        hub.find_encoder(str(tmp_path))
    (tmp_path / "model.onnx").write_bytes(encoder.network)
    (tmp_path / "tokenizer.json").write_bytes(encoder.tokenizer)
    assert hub.find_encoder(str(tmp_path)).digest == encoder.digest


def test_files_that_are_not_the_pinned_ones_are_not_used(encoder, monkeypatch):
    monkeypatch.setattr(hub, "_DEFAULT_DIGEST", "0" * 64)
    with pytest.raises(hub.UnreachableError, match="digest"):
        hub.find_encoder(hub.DEFAULT)


def test_a_hub_that_never_answers_is_given_up(tmp_path):
    code = "from segfill_models.text import hub; hub.find_encoder(hub.DEFAULT, patience=0.2)"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings = {
            "HF_HOME": tmp_path,
            "HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
        }
        run = subprocess.run(
            [sys.executable, "-c", code], env=settings, capture_output=True, text=True, timeout=120
        )
    assert "could not be fetched (ReadTimeout)" in run.stderr
