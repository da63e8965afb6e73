"""What became of a run whose journal broke off, on a made-up machine that boots again."""

import json
import os
import signal
import struct
import time

import pytest
from conftest import FAIL, INCONCLUSIVE, PASS, family, needs_two_cores, rigcheck, wait_until

BOOT, RUN_LEVEL, LOGIN = 2, 1, 7


def reboot(root, after, log=""):
    boot = {"proc/sys/kernel/random/boot_id": "2" * 32, "proc/stat": f"cpu 1\nbtime {time.time() + after:.0f}\n"}
    root.write(boot | {"dev/kmsg": log})


def write_wtmp(root, *entries):
    """Each is a type, a user, and seconds from now."""
    (root.path / "var/log").mkdir(parents=True)
    records = (struct.pack("h42x32s264xI40x", kind, user, int(time.time() + when)) for kind, user, when in entries)
    (root.path / "var/log/wtmp").write_bytes(b"".join(records))


def fake_journal(root, last_line, kernel="1.0 rig kernel: Linux"):
    root.write(
        {"bin/journalctl": f'#!/bin/sh\ncase "$*" in *dmesg*) printf %s "{kernel}" ;; *) echo "{last_line}" ;; esac\n'}
    )
    (root.path / "bin/journalctl").chmod(0o755)
    root.env["PATH"] = f"{root.path}/bin:{os.environ['PATH']}"


def cut_power(job):
    processes = family(job.pid)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in processes:
            os.kill(pid, number)
    job.process.wait()
    wait_until(lambda: not any(os.path.exists(f"/proc/{pid}/fd/0") for pid in processes))


def report_of(job, root):
    result = rigcheck("report", job.out, "--json", env=root.env)
    return result.returncode, json.loads(result.stdout)


def test_a_reset_fails_the_run_with_what_was_going_on(loaded, root, start):
    job = loaded(duration="1h")
    assert report_of(job, root)[0] == INCONCLUSIVE  # it is still running
    cut_power(job)
    root.write({"proc/sys/kernel/random/boot_id": "2" * 32, "etc/machine-id": "another", "dev/kmsg": ""})
    assert report_of(job, root)[0] == INCONCLUSIVE  # another machine cannot tell

    root.write(
        {
            "etc/machine-id": "one",
            "sys/fs/pstore/dmesg-efi-1": "<0>[ 9.1] Kernel panic - not syncing: Fatal machine check\n",
        }
    )
    later = start("--only", "memory", "--memory", "4M", "--duration", "100ms", env=root.env)
    later.ends(PASS, f"rigcheck report {job.out}")
    status, report = report_of(job, root)
    (error,) = report["errors"]
    assert (status, error["kind"], report["suspects"][0]["component"]) == (FAIL, "reset", "cpu")
    assert all(fact in error["detail"] for fact in ("stage 'soak'", "steady load (cpu) on CPUs", "CPU 71 C"))
    assert "Fatal machine check" in json.dumps(report["notes"])
    assert sorted(os.listdir(job.out)) == ["journal.jsonl", "report.html", "report.json"]
    assert json.loads(rigcheck("report", job.out, "--json").stdout) == report  # now the journal says so anywhere


@pytest.mark.parametrize(
    "how", ["scheduler alone", "everything, then a report", "everything, and the machine logged on"]
)
def test_a_kill_is_no_reset_even_after_a_reboot(loaded, root, how):
    job = loaded(duration="1h")
    if how == "scheduler alone":
        job.process.kill()
        wait_until(lambda: job.records()[-1]["type"] == "end")
    else:
        cut_power(job)
    if how == "everything, then a report":
        assert report_of(job, root)[0] == INCONCLUSIVE
    elif how.startswith("everything"):
        fake_journal(root, "99999999999.000 rig cron[1]: later")
    reboot(root, 60)
    status, report = report_of(job, root)
    assert (status, report["errors"]) == (INCONCLUSIVE, [])
    assert "killed" in report["shortfalls"][0]


def test_diagnose_resumes_and_counts_the_reset_against_its_trial(start, root):
    job = start("--duration", "1h", "--memory", "8M", "--workers", "4", command="diagnose", env=root.env).under_load()
    cut_power(job)
    reboot(root, 60)
    result = rigcheck("diagnose", "--resume", job.out, "--duration", "4s", "--json", env=root.env)
    report = json.loads(result.stdout)
    assert (result.returncode, report["min_failing_workers"], report["max_clean_workers"]) == (FAIL, 4, 2)
    assert [(error["kind"], error["stage"]) for error in report["errors"]] == [("reset", 0)]
    assert "workers: 4" in rigcheck("profiles", job.out / "reproduce.yaml").stdout


BOOTED, REBOOTED = (BOOT, b"reboot", -9000), (BOOT, b"reboot", 9000)
ENDINGS = {
    "nothing": (9000, lambda root: None, INCONCLUSIVE, "take this run as a fail"),
    "a boot soon after": (60, lambda root: None, FAIL, "after the last heartbeat"),
    "the same under WSL": (60, lambda root: None, INCONCLUSIVE, "Nothing shows"),
    "no shutdown in wtmp": (9000, lambda root: write_wtmp(root, BOOTED, REBOOTED), FAIL, "wtmp shows"),
    "a wtmp without boots": (9000, lambda root: write_wtmp(root, (LOGIN, b"me", -5)), INCONCLUSIVE, "Nothing shows"),
    "a later login": (
        9000,
        lambda root: write_wtmp(root, BOOTED, (LOGIN, b"me", 600), REBOOTED),
        INCONCLUSIVE,
        "stayed up",
    ),
    "a shutdown soon after": (
        60,
        lambda root: write_wtmp(root, BOOTED, (RUN_LEVEL, b"shutdown", 20)),
        INCONCLUSIVE,
        "stayed up",
    ),
    "a journal that breaks off": (9000, lambda root: fake_journal(root, "5.0 rig cron: x"), FAIL, "journal shows"),
    "only a user's own journal": (
        9000,
        lambda root: fake_journal(root, "5.0 rig cron: x", kernel=""),
        INCONCLUSIVE,
        "Nothing shows",
    ),
    "a journal that was stopped": (
        60,
        lambda root: fake_journal(root, "5.0 rig journald: Journal stopped"),
        INCONCLUSIVE,
        "stayed up",
    ),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_reset_needs_something_that_shows_it(loaded, root, ending):
    after, leave_traces, status, saying = ENDINGS[ending]
    root.write({"proc/sys/kernel/osrelease": "5.15.1-microsoft-standard-WSL2" if "WSL" in ending else "6.8.0"})
    job = loaded(duration="1h")
    cut_power(job)
    reboot(root, after)
    leave_traces(root)
    found, report = report_of(job, root)
    assert (found, report["error_count"]) == (status, status == FAIL)
    assert saying in json.dumps([report["errors"], report["shortfalls"]])


CHECK = "0,1,900000,-;mce: [Hardware Error]: CPU 1: Machine Check: 0 Bank 5: bea0000000000108\n"
INIT = "6,3,2000000,-;Run /init as init process\n"
NEXT_BOOTS = {
    "link errors later": (
        INIT + "3,9,900000000,-;iwlwifi 0000:03:00.0: PCIe Bus Error: severity=Corrected\n" * 5,
        "power",
    ),
    "a disk error at once": ("3,9,1000000,-;critical medium error, dev sdb, sector 8\n" + INIT, "power"),
    "a new machine check": (INIT + CHECK, "power"),
    "the firmware's leftover": (
        CHECK + "0,2,900001,-;mce: [Hardware Error]: TSC 0 ADDR fef1cf80 MISC 43880014086\n",
        "power",
    ),
    "a machine check from before": (CHECK + INIT, "cpu"),
}


@pytest.mark.parametrize("case", NEXT_BOOTS)
def test_only_what_the_next_boot_says_of_the_last_names_a_part(loaded, root, case):
    log, component = NEXT_BOOTS[case]
    job = loaded(duration="1h")
    cut_power(job)
    reboot(root, 60, log)
    assert [suspect["component"] for suspect in report_of(job, root)[1]["suspects"]] == [component]


@needs_two_cores
def test_a_reset_as_a_one_core_stage_arrives_is_laid_on_the_new_core(loaded, root):
    job = loaded(duration="1h", shape={"one-core": {"dwell": "4500ms"}})
    (worker,) = job.workers("cpu")
    first = os.sched_getaffinity(worker)
    (arrived,) = wait_until(lambda: os.sched_getaffinity(worker) - first)
    cut_power(job)
    reboot(root, 60)
    assert arrived in report_of(job, root)[1]["suspects"][0]["cpus"]
