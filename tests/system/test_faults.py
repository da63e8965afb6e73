"""Damage from outside, with no hint to the program, fails the run and is placed."""

import os
import random
import signal
import time

import injector
from conftest import FAIL, needs_two_cores, rigcheck, wait_until


def test_a_flipped_bit_is_reported_exactly_even_if_the_run_is_interrupted(start):
    stage = {"duration": "1h", "workloads": {"memory": {"size": "256M", "workers": 1, "methods": "retention"}}}
    job = start(stage=stage).under_load()
    address = injector.flip_bit(job.workers("memory")[0], 45)
    job.process.send_signal(signal.SIGINT)
    (error,) = job.ends(FAIL)["errors"]
    assert (error["kind"], error["workload"], error["virtual_address"], error["bits"]) == (
        "miscompare",
        "memory",
        hex(address),
        [45],
    )
    assert int(error["expected"], 16) ^ int(error["actual"], 16) == 1 << 45
    assert (error["physical_address"] is None) == (os.geteuid() != 0)
    text = rigcheck("report", job.out)
    assert text.returncode == FAIL
    assert f"address {address:#x}" in text.stdout


def test_a_crash_is_recorded_and_the_worker_restarted(start):
    job = start(stage={"duration": "3s", "workloads": {"cpu": {"kernels": "hash", "workers": 1}}}).under_load()
    (victim,) = job.workers("cpu")
    injector.jump_to(victim, 0x1234000)
    wait_until(lambda: set(job.workers("cpu")) - {victim})
    (error,) = job.ends(FAIL)["errors"]
    assert (error["kind"], error["signal"], error["fault_address"], error["instruction"]) == (
        "crash",
        "SIGSEGV",
        "0x1234000",
        "0x1234000",
    )
    assert error["cpu"] in os.sched_getaffinity(0)


def test_a_hang_is_noticed_and_stop_on_error_ends_the_run(start):
    job = start(
        "--stop-on-error", stage={"duration": "1h", "workloads": {"cpu": {"kernels": "hash", "workers": 1}}}
    ).under_load()
    injector.trap_in_loop(job.workers("cpu")[0])
    began = time.time()
    (error,) = job.ends(FAIL)["errors"]
    assert error["kind"] == "hang"
    assert error["time"] > began


def test_an_error_is_in_the_journal_even_if_the_scheduler_is_killed(start):
    job = start(stage={"duration": "1h", "workloads": {"cpu": {"kernels": "hash", "workers": 1}}}).under_load()
    injector.jump_to(job.workers("cpu")[0], 0x1234000)
    wait_until(job.errors_so_far)
    job.process.kill()
    job.process.wait()
    assert rigcheck("report", job.out).returncode == FAIL


def test_millions_of_errors_are_counted_without_filling_the_disk(start):
    job = start(stage={"duration": "1h", "workloads": {"memory": {"size": "256M", "workers": 1}}}).under_load()
    (victim,) = job.workers("memory")
    for _ in range(4):
        with injector.halted(victim):
            injector.overwrite(victim, 2**23)
        time.sleep(0.2)
    wait_until(lambda: job.records()[-1].get("unlisted_errors", {}).get("memory", 0) > 10**6)
    job.process.send_signal(signal.SIGINT)
    report = job.ends(FAIL)
    assert 10**6 < report["error_count"] <= 2**22
    assert 1000 <= len(report["errors"]) <= 1100  # the last check has a share of its own
    assert (job.out / "journal.jsonl").stat().st_size < 2 * 10**6


def test_a_crash_of_the_scheduler_fails_the_run_like_a_workers(start):
    job = start(stage={"duration": "1h", "workloads": {"cpu": {"kernels": "hash", "workers": 1}}}).under_load()
    injector.jump_to(job.pid, 0x1234000)
    (error,) = job.ends(FAIL)["errors"]
    assert (error["kind"], error["step"], error["instruction"]) == ("crash", "scheduler", "0x1234000")
    assert sorted(os.listdir(job.out)) == ["journal.jsonl", "report.html", "report.json"]


@needs_two_cores
def test_flips_in_one_cores_registers_do_not_convict_the_ram(start):
    cpu, chance = max(os.sched_getaffinity(0)), random.Random(1)
    job = start("--only", "memory", "--memory", "64M", "--duration", "1h").under_load()
    for _ in range(5):
        before = len(job.errors_so_far())
        while len(job.errors_so_far()) == before:  # most flips hit a value that is not used again
            for victim in (pid for pid in job.workers("memory") if os.sched_getaffinity(pid) == {cpu}):
                with injector.halted(victim):
                    if os.sched_getaffinity(victim) == {cpu}:
                        injector.flip_vector_bit(victim, chance.randrange(16), chance.randrange(128))
            time.sleep(0.02)
        time.sleep(1.1)
    job.process.send_signal(signal.SIGINT)
    for suspect in job.ends(FAIL)["suspects"]:
        assert cpu in suspect["cpus"] or suspect["confidence"] == "low"
