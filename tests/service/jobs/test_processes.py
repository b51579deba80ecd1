import multiprocessing
import os
import sys

import psutil
import pytest
from tests.support.server import until

from segfill.jobs.compute import ComputeProcess
from segfill.jobs.processes import supervised


@pytest.mark.parametrize(("exit_code", "restarted"), [(1, True), (0, False)])
def test_a_child_that_failed_is_restarted_but_not_one_that_was_told_to_stop(
    exit_code, restarted, caplog
):
    with supervised(1, sys.exit, exit_code):
        [child] = multiprocessing.active_children()
        # It stays a zombie until the supervisor has seen that it is dead.
        until(lambda: not psutil.pid_exists(child.pid))
    assert ("restarting a worker" in caplog.text) == restarted


def test_every_thread_of_the_compute_process_gives_way_to_requests():
    compute = ComputeProcess()
    try:
        [child] = multiprocessing.active_children()
        process = psutil.Process(child.pid)
        until(lambda: process.num_threads() > 1)
        assert all(psutil.Process(t.id).nice() > os.nice(0) for t in process.threads())
    finally:
        compute.kill()
