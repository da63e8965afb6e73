"""What is not the hardware's doing never fails a run, and never lets it pass unearned."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import cgroups
import pytest
from conftest import (
    INCONCLUSIVE,
    NO_GPU,
    PASS,
    alive,
    alone,
    family,
    needs_two_cores,
    rates,
    rigcheck,
    unsanitized,
    wait_until,
)

MEMORY = ["--only", "memory", "--memory", "16M"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_one_second_into_eight_hours(start, number):
    job = start(*MEMORY, "--duration", "8h").under_load()
    os.killpg(job.pid, number)
    report = job.ends(INCONCLUSIVE, f"interrupted by {number.name}")
    assert report["stages"][0]["planned_seconds"] == 8 * 3600
    assert len(report["shortfalls"]) == 1


def test_a_pause_is_made_up(start):
    began = time.monotonic()
    job = start(*MEMORY, "--duration", "2400ms").under_load()
    os.killpg(job.pid, signal.SIGSTOP)
    time.sleep(5)
    os.killpg(job.pid, signal.SIGCONT)
    assert rates(job.ends(PASS), "memory")["seconds"] < 5
    assert time.monotonic() - began > 7


@alone
def test_a_scheduler_that_is_held_up_past_the_stages_end_counts_what_the_workers_did(start):
    stage = {"duration": "2s", "shape": "one-core", "workloads": {"cpu": {"kernels": "hash"}}}
    job = start(stage=stage).under_load()
    job.process.send_signal(signal.SIGSTOP)
    time.sleep(4)
    job.process.send_signal(signal.SIGCONT)
    assert job.ends(PASS)["stages"][0]["seconds"] > 4


@pytest.mark.parametrize(
    ("number", "message"),
    [
        (signal.SIGKILL, "killed by"),
        (signal.SIGSEGV, "killed by SIGSEGV from outside"),
        (signal.SIGSTOP, "stopped by a signal"),
    ],
)
def test_a_signal_sent_to_a_worker(start, number, message):
    job = start(*MEMORY, "--duration", "2s").under_load()
    os.kill(job.workers("memory")[0], number)
    job.ends(INCONCLUSIVE, message)


def test_more_memory_asked_for_than_there_is(start):
    start("--only", "memory", "--memory", "900T").ends(INCONCLUSIVE, "900 TiB to test")


def test_workers_that_get_no_cpu_time(start):
    busy = 'sh -c "while kill -0 $$; do :; done" >/dev/null 2>&1 & exec nice -n 15 "$@"'
    prefix = ["taskset", "-c", max(os.sched_getaffinity(0)), "sh", "-c", busy, "sh"]
    start("--only", "memory", "--memory", "2M", "--duration", "2s", prefix=prefix).ends(INCONCLUSIVE, "starved")


@alone
@needs_two_cores
def test_one_cpu_that_is_starved_among_others(start):
    cpu = max(os.sched_getaffinity(0))
    busy = f'taskset -c {cpu} sh -c "while kill -0 $$; do :; done" >/dev/null 2>&1 & exec nice -n 15 "$@"'
    job = start("--only", "cpu", "--duration", "2s", prefix=["sh", "-c", busy, "sh"])
    job.ends(INCONCLUSIVE, f"of the time of CPU {cpu};")


def test_a_quota_of_a_fifth_of_the_cpus(start):
    with cgroups.made("cpu", f"rigcheck-quota-{os.getpid()}") as group:
        if not group:
            pytest.skip("cannot make a CPU cgroup")
        group.limit_cpus(len(os.sched_getaffinity(0)) * 52 / 256)
        start(*MEMORY, "--duration", "300ms", prefix=group.prefix).ends(INCONCLUSIVE, "starved by a CPU quota")


def test_taskset_is_kept(start):
    cpu = max(os.sched_getaffinity(0))
    workloads = {"memory": {"size": "8M", "methods": "copy"}, "cpu": {"kernels": "hash"}}
    job = start(stage={"duration": "2s", "workloads": workloads}, prefix=["taskset", "-c", cpu]).under_load()
    assert {frozenset(os.sched_getaffinity(pid)) for pid in family(job.pid)} == {frozenset([cpu])}
    job.ends(PASS)


@pytest.mark.parametrize("variable", ["OMP_PROC_BIND=true", "OMP_PLACES=cores", "GOMP_CPU_AFFINITY=0"])
def test_openmp_settings_take_no_cpu_from_a_run_or_a_watched_command(tmp_path, variable):
    env = NO_GPU | dict([variable.split("=")])
    assert f"{len(os.sched_getaffinity(0))} worker" in rigcheck("run", "--only", "cpu", "--dry-run", env=env).stdout
    watched = rigcheck("watch", "--out", tmp_path, "--", "grep", "Cpus_allowed:", "/proc/self/status", env=env)
    assert watched.stdout.strip() in Path("/proc/self/status").read_text().splitlines()


def test_workers_are_really_pinned_when_hwloc_is_given_the_topology(start):
    env = NO_GPU | {"HWLOC_SYNTHETIC": "node:2 core:64 pu:1"}
    cpu = max(os.sched_getaffinity(0))
    job = start("--only", "cpu", "--cpus", cpu, "--duration", "2s", env=env).under_load()
    assert [os.sched_getaffinity(pid) for pid in job.workers("cpu")] == [{cpu}]


def test_a_signal_sent_while_workers_start_is_no_crash(start):
    job = start(stage={"workloads": {"cpu": {"kernels": "hash", "workers": 12}}})
    signalled = set()
    while len(signalled) < 12:
        assert job.process.poll() is None
        for pid in set(family(job.pid)[3:]) - signalled:  # after the guardian and the monitor
            os.kill(pid, signal.SIGSEGV)
            signalled.add(pid)
    assert job.ends(INCONCLUSIVE, "from outside")["errors"] == []


@pytest.fixture
def cgroup():
    with cgroups.made("memory", f"rigcheck-test-{os.getpid()}") as group:
        if not group:
            pytest.skip("cannot make a memory cgroup")
        group.limit_memory("300M")
        yield group.prefix


@unsanitized
def test_a_containers_limit_sets_the_default_size(start, cgroup):
    prefix = cgroup
    report = start("--only", "memory", "--duration", "1s", prefix=prefix).ends(PASS)
    assert 100 * 2**20 < report["stages"][0]["memory_bytes"] < 300 * 2**20
    start("--only", "memory", "--memory", "1G", prefix=prefix).ends(INCONCLUSIVE, "cgroup memory limit of 300 MiB")


@unsanitized
def test_the_oom_killer_takes_a_worker_and_is_named(start, cgroup):
    prefix = cgroup
    job = start(
        stage={"duration": "4s", "workloads": {"memory": {"size": "200M", "workers": 1}}}, prefix=prefix
    ).under_load()
    subprocess.run(
        [*prefix, "dd", "if=/dev/zero", "of=/dev/null", "bs=150M", "count=1"], check=False, capture_output=True
    )
    job.ends(INCONCLUSIVE, "out-of-memory killer")


def test_closed_standard_output_keeps_verdict_and_report(start):
    reader, writer = os.pipe()
    os.close(reader)
    job = start(*MEMORY, "--duration", "300ms", stdout=writer)
    os.close(writer)
    job.ends(PASS, "the report is in")
    assert json.loads((job.out / "report.json").read_text())["verdict"] == "pass"


def test_a_fault_signal_sent_to_the_scheduler_is_no_crash(start):
    job = start(*MEMORY, "--duration", "1h").under_load()
    job.process.send_signal(signal.SIGSEGV)
    wait_until(lambda: job.records()[-1]["type"] == "end")
    assert rigcheck("report", job.out).returncode == INCONCLUSIVE


def test_sigkill_of_the_scheduler_leaves_nothing(start):
    job = start("--duration", "1m", "--memory", "16M").under_load()
    processes = family(job.pid)
    assert len(processes) > 5
    assert not any("/dev/shm" in Path(f"/proc/{pid}/maps").read_text() for pid in job.workers("loader"))
    os.kill(job.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(alive, processes)))
    assert os.listdir(job.out) == ["journal.jsonl"]
    result = rigcheck("report", job.out)
    assert result.returncode == INCONCLUSIVE
    assert "the scheduler was killed" in result.stdout
