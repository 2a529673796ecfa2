import operator
import os
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path

from handshape import HandshapeError
from handshape_app.batch.executors import run_in_processes
from handshape_app.batch.runner import BatchRunner
from handshape_app.settings_options import SettingsOptions


def test_a_dead_worker_process_fails_only_its_own_call():
    calls = [partial(os._exit, 1), *(partial(operator.neg, number) for number in range(1, 5))]
    futures = dict(run_in_processes(calls, 2))
    assert isinstance(futures.pop(0).exception(), BrokenExecutor)
    assert {index: future.result() for index, future in futures.items()} == {1: -1, 2: -2, 3: -3, 4: -4}


def test_results_keep_their_values_and_failures_are_printed(capfd):
    def get_name(job, context):
        if job.source.name == "bad":
            raise HandshapeError("is unusable")
        return job.source.name, context.mode

    runner = BatchRunner(SettingsOptions(), "live")
    results = runner.run_in_order(get_name, runner.make_jobs(map(Path, ["first", "bad", "last"])))
    assert [(result.failed, result.value) for _, result in results] == [
        (False, ("first", "live")),
        (True, None),
        (False, ("last", "live")),
    ]
    assert capfd.readouterr().err == "handshape: bad: is unusable\n"
