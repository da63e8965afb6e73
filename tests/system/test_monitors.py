"""The monitors and resets, on a made-up /sys and kernel log (RIGCHECK_SYSTEM_ROOT)."""

import json
import os
import signal

import pytest
from conftest import FAIL, INCONCLUSIVE, NO_GPU, PASS, family, not_tested, rigcheck, wait_until

EDAC = "sys/devices/system/edac/mc/mc0/dimm1"
AER = "sys/bus/pci/devices/0000:01:00.0/aer_dev_correctable"
HWMON = "sys/class/hwmon/hwmon0"
MACHINE_CHECK = "0,9,1,-;mce: [Hardware Error]: CPU 1: Machine Check: 0 Bank 3: 9c00000000000135\n"
NOTICE = "6,8,1,-;mce: [Hardware Error]: Machine check events logged\n"


class Root:
    def __init__(self, path):
        self.path, self.env = path, NO_GPU | {"RIGCHECK_SYSTEM_ROOT": str(path)}
        self.write(
            {
                "proc/meminfo": "MemTotal: 4000000 kB\nMemAvailable: 2000000 kB\n",
                "proc/sys/kernel/hostname": "rig",
                "etc/machine-id": "one",
                "proc/sys/kernel/random/boot_id": "1" * 32,
                "dev/kmsg": MACHINE_CHECK,  # which is old
                f"{EDAC}/dimm_label": "DIMM_B2",
                f"{EDAC}/dimm_ce_count": "41",
                AER: "RxErr 0\nBadTLP 900\nTOTAL_ERR_COR 900",
                f"{HWMON}/name": "coretemp",
                f"{HWMON}/temp1_input": "71000",
                f"{HWMON}/temp1_crit": "100000",
                f"{HWMON}/temp1_label": "Package id 0",
            }
        )

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / "new").write_text(text)
            (self.path / "new").rename(self.path / name)

    def log(self, text):
        with open(self.path / "dev/kmsg", "a") as log:
            log.write(text)


@pytest.fixture
def root(tmp_path):
    return Root(tmp_path / "root")


@pytest.fixture
def loaded(start, root):
    def starter(*arguments, duration="2s", **options):
        return start(
            *arguments,
            stage={"name": "soak", "duration": duration, "workloads": {"cpu": {"kernels": "hash", "workers": 1}}},
            env=root.env,
            **options,
        ).under_load()

    return starter


def test_old_errors_and_what_is_not_the_hardwares_doing_only_get_listed(loaded, root):
    job = loaded()
    root.log(
        "4,1,1,-;CPU0: Core temperature above threshold, cpu clock throttled\n"
        + NOTICE
        + "6,2,1,-;firefox[7]: segfault at 0 ip 0000000000001234 sp 0 error 4 in libxul.so[1000+9000]\n"
        "3,3,1,-;Out of memory: Killed process 8 (chrome)\n3,4,1,-;critical medium error, dev sdb, sector 8\n"
    )
    for padding in ("", "x" * 600):
        root.log(MACHINE_CHECK.replace("0,9,1,-;", f"12,9,1,-;{padding}"))  # which a program wrote
    root.write({AER: "RxErr 0\nBadTLP 903\nTOTAL_ERR_COR 903"})
    report = job.ends(PASS)
    assert {"message": "corrected PCIe errors on 0000:01:00.0", "count": 3, "example": "BadTLP"} in report["notes"]
    assert all(word in json.dumps(report["notes"]) for word in ("firefox", "chrome", "sdb", "throttled"))
    assert report["telemetry"][0]["cpu_temperature_c"]["max"] == 71
    assert "CPU power" in not_tested(report)
    assert "ECC counters" not in not_tested(report)


def test_a_machine_check_fails_the_run_once(loaded, root):
    job = loaded()
    root.log(NOTICE + MACHINE_CHECK + "0,10,1,-;mce: [Hardware Error]: TSC 0 ADDR 1234540 MISC 86\n")
    (error,) = job.ends(FAIL)["errors"]
    assert (error["kind"], error["cpu"], error["physical_address"]) == ("machine-check", 1, "0x1234540")


@pytest.mark.parametrize("logged", [False, True])
def test_a_corrected_memory_error_fails_the_run_and_names_its_dimm(loaded, root, logged):
    job = loaded()
    if logged:
        root.log(
            "4,9,1,-;EDAC MC0: 1 CE memory read error on DIMM_B2 (channel:1 slot:0 page:0x2031 offset:0x940 grain:32)\n"
        )
    root.write({f"{EDAC}/dimm_ce_count": "42"})
    report = job.ends(FAIL)
    assert [(error["kind"], error["physical_address"]) for error in report["errors"]] == [
        ("ecc", "0x2031940" if logged else None)
    ]
    assert (report["suspects"][0]["component"], report["suspects"][0]["dimm"]) == ("ram", "DIMM_B2")


def test_a_flood_of_corrected_link_errors_fails_the_run(loaded, root):
    job = loaded()
    root.write({AER: "RxErr 0\nBadTLP 999\nTOTAL_ERR_COR 999"})
    suspect = job.ends(FAIL)["suspects"][0]
    assert (suspect["component"], suspect["device"]) == ("pcie", "0000:01:00.0")


def test_the_load_stops_at_a_critical_temperature_unless_told_not_to(loaded, root):
    root.write({f"{HWMON}/temp1_input": "100000"})
    careful, reckless = (
        loaded(duration="1h", out=root.path / "a"),
        loaded("--ignore-temperature", duration="12s", out=root.path / "b"),
    )
    careful.ends(INCONCLUSIVE, "coretemp Package id 0 is at 100 C")
    assert "critical temperature" in reckless.ends(PASS)["notes"][0]["message"]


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
        root.write({"bin/journalctl": "#!/bin/sh\necho 99999999999.000 rig cron[1]: later\n"})
        (root.path / "bin/journalctl").chmod(0o755)
        root.env["PATH"] = f"{root.path}/bin:{os.environ['PATH']}"
    root.write({"proc/sys/kernel/random/boot_id": "2" * 32})
    status, report = report_of(job, root)
    assert (status, report["errors"]) == (INCONCLUSIVE, [])
    assert "killed" in report["shortfalls"][0]


def test_diagnose_resumes_and_counts_the_reset_against_its_trial(start, root):
    job = start("--duration", "1h", "--memory", "8M", "--workers", "4", command="diagnose", env=root.env).under_load()
    cut_power(job)
    root.write({"proc/sys/kernel/random/boot_id": "2" * 32, "dev/kmsg": ""})
    result = rigcheck("diagnose", "--resume", job.out, "--duration", "4s", "--json", env=root.env)
    report = json.loads(result.stdout)
    assert (result.returncode, report["min_failing_workers"], report["max_clean_workers"]) == (FAIL, 4, 2)
    assert [(error["kind"], error["stage"]) for error in report["errors"]] == [("reset", 0)]
    assert "workers: 4" in rigcheck("profiles", job.out / "reproduce.yaml").stdout


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_run_that_loses_its_monitor_cannot_pass(loaded, root, number):
    job = loaded()
    os.kill(*job.workers("host"), number)
    root.write({f"{EDAC}/dimm_ce_count": "42"})
    job.ends(INCONCLUSIVE, "the monitor of the host's sensors and error counters died or stopped")


def test_an_interrupt_after_the_last_stage_does_not_excuse_a_stalled_monitor(loaded):
    job = loaded()
    os.kill(*job.workers("host"), signal.SIGSTOP)
    wait_until(lambda: any(record.get("complete") for record in job.records()))
    job.process.send_signal(signal.SIGINT)
    job.ends(INCONCLUSIVE, "died or stopped answering")
