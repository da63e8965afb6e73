"""The monitors, on a made-up /sys and kernel log (RIGCHECK_SYSTEM_ROOT)."""

import ctypes
import json
import os
import signal
import subprocess
import threading
import time

import injector
import pytest
from conftest import FAIL, INCONCLUSIVE, PASS, alone, needs_root, not_tested, wait_until
from system_root import AER, EDAC, HWMON, MACHINE_CHECK, NOTICE

LIGHT = {"pulses": {"duty": "5%"}}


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
    root.write({f"{HWMON}/name": "nvme", f"{HWMON}/temp1_label": "Composite", f"{HWMON}/temp1_input": "100000"})
    careful = loaded(duration="1h", shape=LIGHT, out=root.path / "a")
    reckless = loaded("--ignore-temperature", duration="13s", shape=LIGHT, out=root.path / "b")
    careful.ends(INCONCLUSIVE, "nvme Composite is at 100 C")
    assert "critical temperature" in reckless.ends(PASS)["notes"][0]["message"]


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


def test_a_monitor_that_crashes_fails_the_run_and_is_started_again(loaded, root):
    job = loaded(duration="1h")
    (victim,) = job.workers("host")
    injector.jump_to(victim, 0x1234000)
    wait_until(lambda: set(job.workers("host")) - {victim})
    job.process.send_signal(signal.SIGINT)
    (error,) = job.ends(FAIL)["errors"]
    assert (error["kind"], error["step"], error["instruction"]) == ("crash", "host monitor", "0x1234000")


def test_a_processor_at_its_limit_goes_on_with_an_advisory(loaded, root):
    root.write({f"{HWMON}/temp1_input": "100000"})
    report = loaded(duration="12s", shape=LIGHT).ends(PASS)
    (advisory,) = (advisory for advisory in report["advisories"] if advisory["id"] == "cpu-throttled")
    seconds = report["telemetry"][0]["cpu_throttled_s"]["max"]
    assert seconds > 10
    assert any(f"for {rounded} s" in advisory["message"] for rounded in (int(seconds), int(seconds) + 1))


def test_256_clocks_that_are_slow_to_read_do_not_hold_up_the_monitor(loaded, root):
    """Linux 5.15 sleeps in each read. A pipe that is slow to answer stands for that."""
    pipe = root.path / "clock"
    os.mkfifo(pipe)
    for cpu in range(256):
        folder = root.path / f"sys/devices/system/cpu/cpu{cpu}/cpufreq"
        folder.mkdir(parents=True)
        (folder / "scaling_cur_freq").symlink_to(pipe)

    def answer():
        while True:
            with open(pipe, "w") as clock:
                clock.write("3000000")
            time.sleep(0.04)

    threading.Thread(target=answer, daemon=True).start()
    assert loaded().ends(PASS)["telemetry"][0]["cpu_clock_mhz"]["min"] == 3000


@pytest.mark.parametrize(
    "lines",
    [
        NOTICE,
        "3,9,1,-;RAS: Soft-offlining pfn: 0x110b5e\n",
        "2,7,1,-;CPU0: Core temperature is above threshold, cpu clock is throttled (total events = 1)\n" + NOTICE,
    ],
)
def test_a_machine_check_without_details_fails_the_run_and_names_no_part(loaded, root, lines):
    job = loaded()
    root.log(lines)
    report = job.ends(FAIL)
    (suspect,) = report["suspects"]
    assert (suspect["component"], suspect["cpus"], report["error_count"]) == ("unknown", [], 1)
    assert "physical core" not in json.dumps(suspect)


def interrupts(corrected, polls=1):
    rows = "".join(
        f"{name}: {counts}  what\n" for name, counts in (("THR", corrected), ("MCE", "0 0"), ("MCP", f"{polls} 1"))
    )
    return {"proc/interrupts": f"      CPU0   CPU1\n  0:   5   9  IO-APIC timer\n{rows}"}


@pytest.mark.parametrize(("after", "status"), [("7 0", PASS), ("7 2", FAIL)])
def test_without_root_the_interrupts_show_a_corrected_error(loaded, root, after, status):
    (root.path / "dev/kmsg").unlink()
    root.write(interrupts("7 0"))
    job = loaded()
    root.write(interrupts(after, polls=9))
    assert [error["step"] for error in job.ends(status)["errors"]] == ["interrupts"] * (status == FAIL)


def test_monitors_that_are_blind_are_listed(loaded, root):
    root.write({"proc/sys/kernel/osrelease": "6.8.0", "boot/config-6.8.0": "CONFIG_RAS=y\nCONFIG_RAS_CEC=y\n"})
    next((root.path / "sys/bus/pci_express/drivers/aer").iterdir()).unlink()
    blind = not_tested(loaded().ends(PASS))
    assert "error collector" in blind["ECC counters"]
    assert "the firmware handles" in blind["PCIe error counters"]


def test_a_flood_of_link_errors_that_the_firmware_reports_fails_the_run(loaded, root):
    next((root.path / "sys/bus/pci_express/drivers/aer").iterdir()).unlink()
    job = loaded()
    root.log("3,9,1,-;nvme 0000:02:00.0: AER: aer_status: 0x00000040, aer_mask: 0x00002000\n" * 70)
    assert job.ends(FAIL)["suspects"][0]["device"] == "0000:02:00.0"


@needs_root
@alone  # every listener would hear the call
@pytest.mark.parametrize(
    ("status", "ipid", "found"),
    [
        (0x8C00004001010091, 0, ("ram", None, "0x1234540")),
        (0x9C2040000000011B, 0x9600050F00, ("ram", None, None)),  # AMD's address is not a physical one
        (0x8C00000000000135, 0, ("cpu", 1, "0x1234540")),
    ],
)
def test_the_tracepoint_shows_what_the_error_collector_hides(loaded, root, status, ipid, found):
    """The tracepoint of kcmp(2) stands in for mce_record, and its arguments for the registers."""
    script = 'mount -t tracefs none "$0" && cat "$0"/events/syscalls/sys_enter_kcmp/id'
    number = subprocess.run(
        ["unshare", "-m", "sh", "-c", script, root.path], capture_output=True, text=True, check=False
    )
    if number.returncode:
        pytest.skip("the kernel cannot trace system calls")
    fields = (("cpu", 16, 4), ("status", 24, 8), ("addr", 32, 8), ("ipid", 40, 8))
    event = "sys/kernel/tracing/events/mce/mce_record"
    layout = "".join(f"\tfield:u64 {name};\toffset:{at};\tsize:{size};\tsigned:0;\n" for name, at, size in fields)
    root.write({f"{event}/id": number.stdout, f"{event}/format": layout})
    job = loaded()
    ctypes.CDLL(None).syscall(*map(ctypes.c_uint64, (312, 1, status, 0x1234540, ipid, 0)))
    root.log(NOTICE)
    (error,) = job.ends(FAIL)["errors"]
    assert (error["step"], error["component"], error["cpu"], error["physical_address"]) == ("tracepoint", *found)


def test_amds_address_within_a_channel_is_not_given_as_a_physical_one(loaded, root):
    job = loaded()
    lines = [
        "CPU:0 (19:21:0) MC17_STATUS[-|CE|MiscV|AddrV|-|-|SyndV|CECC|-|-|-]: 0x9c2040000000011b",
        "Error Addr: 0x00000003a1b2c340",
    ]
    root.log(
        "".join(f"0,9,1,-;[Hardware Error]: {line}\n" for line in [*lines, "IPID: 0x0000009600050f00, Syndrome: 0x1"])
    )
    (error,) = job.ends(FAIL)["errors"]
    assert (error["component"], error["cpu"], error["physical_address"]) == ("ram", None, None)


def test_a_rank_that_edac_names_is_not_passed_off_as_a_slot(loaded, root):
    slots = "".join(f"E:MEMORY_DEVICE_{index}_LOCATOR={name}\n" for index, name in enumerate(["DIMM_A2", "DIMM_B2"]))
    root.write({f"{EDAC}/dimm_label": "mc#0csrow#2channel#0", "run/udev/data/+dmi:id": slots})
    job = loaded()
    root.write({f"{EDAC}/dimm_ce_count": "42"})
    (suspect,) = job.ends(FAIL)["suspects"]
    assert (suspect["dimm"], suspect["edac_label"]) == (None, "mc#0csrow#2channel#0")
    assert "one of DIMM_A2, DIMM_B2" in suspect["next_steps"][0]
    assert "mc#" not in json.dumps(suspect["next_steps"])


@pytest.mark.parametrize(("swapped", "status"), [("2000", PASS), ("32000", INCONCLUSIVE)])
def test_tested_memory_that_is_pushed_into_swap_is_no_pass(start, root, swapped, status):
    job = start(
        stage={"duration": "2s", "workloads": {"memory": {"size": "64M", "workers": 1}}}, env=root.env
    ).under_load()
    root.write({"proc/self/status": f"VmRSS: 1 kB\nVmSwap: {swapped} kB\n"})
    job.ends(status, "pushed into swap" * (status != PASS))
