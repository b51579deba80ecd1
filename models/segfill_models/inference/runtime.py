"""JAX's set-up. Every module that imports JAX calls `configure` first."""

import functools

import jax
import platformdirs

# XLA's newer CPU emitters take twice as long to compile these models, and run them no faster.
jit = functools.partial(jax.jit, compiler_options={"xla_cpu_use_fusion_emitters": False})


@functools.cache
def configure() -> None:
    """Turns on float64 and keeps compiled code on disk, so that a restart does not recompile."""
    jax.config.update("jax_enable_x64", True)
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = platformdirs.user_cache_path("segfill") / "jax"
        jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
