import os
import subprocess
import sys

import pytest
from tests.support.deals import deals

SCRIPT = """
from tests.support.deals import deals
from segfill_models import FitError, fit
from segfill_models.segment.stacking.learners.boosting.model import Boosting

model = fit(deals(), {"kind": "segment", "segment": "Segment", "exclude": ["Truth", "Id"]})
print(model.summary.notes, model.predict(deals(1)).most_probable()["segment"][0])
try:
    Boosting(outputs=[], fold_models=[])._boosters
except FitError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It hides the library from Linux's loader")
def test_a_fit_does_without_boosting_and_says_so(tmp_path):
    (tmp_path / "libgomp.so.1").touch()
    variables = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", SCRIPT], env=variables, text=True)
    fitting, stored = said.splitlines()
    assert "Boosted trees were not tried" in fitting
    assert fitting.endswith(deals(1)["Truth"][0])
    assert "apt install libgomp1" in stored
