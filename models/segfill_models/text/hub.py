"""Finds the sentence encoder that `SEGFILL_TEXT_ENCODER` names."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path

from segfill_models.errors import FitError
from segfill_models.text.encoder import Encoder

VARIABLE = "SEGFILL_TEXT_ENCODER"
DEFAULT = "Xenova/all-MiniLM-L6-v2"

_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_DIGEST = "6ea94d8f890e7e0ec326cd8e75eacdcbed9611a0c3d7cbff4e5eac08969213a8"
_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")
_PATIENCE_SECONDS = 5


class UnreachableError(Exception):
    """The encoder is not on this machine, and the hub did not give it."""


def configured_name() -> str | None:
    name = os.environ.get(VARIABLE, "").strip() or DEFAULT
    return None if name.lower() == "none" else name


def _assembled(name: str, find: Callable[[str], str | Path | None]) -> Encoder | None:
    tokenizer = find(_TOKENIZER)
    network = tokenizer and next(filter(None, map(find, _NETWORKS)), None)
    if not (tokenizer and network):
        return None
    files = {"network": Path(network).read_bytes(), "tokenizer": Path(tokenizer).read_bytes()}
    return Encoder(name=name, digest=hashlib.sha256(b"".join(files.values())).hexdigest(), **files)


def _from_hub(name: str, patience: float | None) -> Encoder | None:
    import huggingface_hub as hub  # Slow to import, and many processes never need it.

    revision = _DEFAULT_REVISION if name == DEFAULT else None

    def cached(file: str) -> str | None:
        found = hub.try_to_load_from_cache(name, file, revision=revision)
        return found if isinstance(found, str) else None

    def downloaded(file: str) -> str | None:
        try:
            # A download retries for minutes, so first ask once whether the hub is there.
            hub.get_hf_file_metadata(
                hub.hf_hub_url(name, file, revision=revision), timeout=patience
            )
            return hub.hf_hub_download(name, file, revision=revision)
        except hub.errors.RemoteEntryNotFoundError:
            return None
        except Exception as error:
            raise UnreachableError(
                f"{name} could not be fetched ({type(error).__name__})"
            ) from None

    return _assembled(name, cached) or _assembled(name, downloaded)


def find_encoder(name: str, patience: float | None = _PATIENCE_SECONDS) -> Encoder:
    """Raises `UnreachableError` if it needs the hub in vain, and `FitError` for a wrong name."""
    folder = Path(name).expanduser()
    if _HUB_NAME.fullmatch(name) and not folder.is_dir():
        encoder = _from_hub(name, patience)
    else:
        encoder = _assembled(
            name, lambda file: folder / file if (folder / file).is_file() else None
        )
    if encoder is None:
        raise FitError(
            f"{VARIABLE} must be `none`, or name a folder or a model on the hub that holds "
            f"{_TOKENIZER} and one of {', '.join(_NETWORKS)}."
        )
    if name == DEFAULT and encoder.digest != _DEFAULT_DIGEST:
        raise UnreachableError(f"the files of {name} do not have the expected digest")
    return encoder
