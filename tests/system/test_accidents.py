"""What is not the hardware's doing never fails a run, and never lets it pass unearned."""

import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import INCONCLUSIVE, PASS, alive, family, rates, rigcheck, wait_until

MEMORY = ["--only", "memory", "--memory", "16M"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_one_second_into_eight_hours(start, number):
    job = start(*MEMORY, "--duration", "8h").under_load()
    os.killpg(job.pid, number)
    report = job.ends(INCONCLUSIVE, f"interrupted by {number.name}")
    assert report["stages"][0]["planned_seconds"] == 8 * 3600
    assert len(report["shortfalls"]) == 1


def test_a_pause_is_made_up(start):
    began = time.monotonic()
    job = start(*MEMORY, "--duration", "3s").under_load()
    os.killpg(job.pid, signal.SIGSTOP)
    time.sleep(5)
    os.killpg(job.pid, signal.SIGCONT)
    assert rates(job.ends(PASS), "memory")["seconds"] < 5
    assert time.monotonic() - began > 7.5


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
    busy = 'timeout 5 sh -c "while :; do :; done" >/dev/null 2>&1 & exec nice -n 15 "$@"'
    prefix = ["taskset", "-c", max(os.sched_getaffinity(0)), "sh", "-c", busy, "sh"]
    start("--only", "memory", "--memory", "2M", "--duration", "2s", prefix=prefix).ends(INCONCLUSIVE, "starved")


def test_taskset_is_kept(start):
    cpu = max(os.sched_getaffinity(0))
    workloads = {"memory": {"size": "8M", "methods": "copy"}, "cpu": {"kernels": "hash"}}
    job = start(stage={"duration": "2s", "workloads": workloads}, prefix=["taskset", "-c", cpu]).under_load()
    assert {frozenset(os.sched_getaffinity(pid)) for pid in family(job.pid)} == {frozenset([cpu])}
    job.ends(PASS)


@pytest.fixture
def cgroup():
    """A new memory cgroup below this one, and the file with its limit."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        base, limit = ("memory", "memory.limit_in_bytes") if controllers == "memory" else ("", "memory.max")
        folder = Path("/sys/fs/cgroup", base, path.lstrip("/"), f"rigcheck-test-{os.getpid()}")
        if (
            controllers in ("memory", "")
            and (folder.parent / "cgroup.procs").exists()
            and os.access(folder.parent, os.W_OK)
        ):
            folder.mkdir()
            if (folder / limit).exists():
                yield ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', folder], folder / limit
                wait_until(lambda folder=folder: not (folder / "cgroup.procs").read_text())
                folder.rmdir()
                return
            folder.rmdir()
    pytest.skip("cannot make a memory cgroup")


def test_a_containers_limit_sets_the_default_size(start, cgroup):
    prefix, limit = cgroup
    limit.write_text("300M")
    report = start("--only", "memory", "--duration", "1s", prefix=prefix).ends(PASS)
    assert 100 * 2**20 < report["stages"][0]["memory_bytes"] < 300 * 2**20
    start("--only", "memory", "--memory", "1G", prefix=prefix).ends(INCONCLUSIVE, "cgroup memory limit of 300 MiB")


def test_the_oom_killer_takes_a_worker_and_is_named(start, cgroup):
    prefix, limit = cgroup
    limit.write_text("300M")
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


def test_a_journal_that_cannot_grow(start):
    job = start(*MEMORY, "--duration", "1m").under_load()
    size = (job.out / "journal.jsonl").stat().st_size
    resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (size, size))
    job.ends(INCONCLUSIVE, "cannot write the journal")


@needs_root
def test_a_full_disk(start, tmp_path):
    if subprocess.run(["unshare", "-m", "true"], check=False).returncode:
        pytest.skip("cannot mount")
    prefix = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=64k none "$0" && exec "$@"', tmp_path]
    start(*MEMORY, "--duration", "1m", prefix=prefix).ends(INCONCLUSIVE, "No space left on device")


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
