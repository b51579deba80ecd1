"""JAX's set-up. Every module that imports JAX calls `configure` first."""

import contextlib
import functools
import os
from pathlib import Path

import jax
import platformdirs

from segfill_models.threads import cores

_CACHE_BYTES = 512 * 2**20

# XLA's newer CPU emitters take twice as long to compile these models, and run them no faster.
jit = functools.partial(jax.jit, compiler_options={"xla_cpu_use_fusion_emitters": False})


def trim_cache(folder: Path, most_bytes: int = _CACHE_BYTES) -> None:
    """Deletes the compiled code that was used longest ago.

    JAX's own limit needs a lock and two files for each entry, which a killed fit leaves broken.
    """
    with contextlib.suppress(OSError):  # Another process is doing the same, or it is read-only.
        entries = {file: file.stat() for file in folder.glob("*-cache")}
        for file in sorted(entries, key=lambda file: -entries[file].st_atime):
            most_bytes -= entries[file].st_size
            if most_bytes < 0:
                file.unlink()


@functools.cache
def configure() -> None:
    """Turns on float64 and keeps compiled code on disk, so that a restart does not recompile."""
    os.environ.setdefault("NPROC", str(cores()))  # The size of XLA's pools of threads.
    jax.config.update("jax_enable_x64", True)
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = platformdirs.user_cache_path("segfill") / "jax"
        jax.config.update("jax_compilation_cache_dir", str(folder))
    trim_cache(Path(jax.config.values["jax_compilation_cache_dir"]))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
