from pathlib import Path

from segfill.settings import Settings
from segfill.tables import Limits


def test_every_setting_is_documented():
    page = Path("docs/configuration.md").read_text()
    names = [*Settings.model_fields, *(f"limits__{name}" for name in Limits.model_fields)]
    assert [name for name in names if f"SEGFILL_{name.upper()}" not in page] == []
