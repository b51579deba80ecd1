import subprocess
import sys


def modules_after(code):
    command = [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    return {name.partition(".")[0] for name in loaded}


def test_the_models_never_import_the_service():
    walk = (
        "import pkgutil, segfill_models as m\n"
        "for found in pkgutil.walk_packages(m.__path__, 'segfill_models.'): __import__(found.name)"
    )
    assert "segfill" not in modules_after(walk)


def test_help_needs_no_slow_import():
    slow = {"polars", "numpy", "sqlalchemy", "fastapi", "dbos"}
    assert not slow & modules_after("import segfill.cli")


def test_the_library_and_the_client_load_only_what_every_call_needs():
    slow = {"pandas", "jax", "matplotlib", "openpyxl", "sqlalchemy", "fastapi", "dbos"}
    assert not slow & modules_after("from segfill import *")
