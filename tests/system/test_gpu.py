"""The shipped binary against fake NVIDIA libraries that really compute, and misbehave on request (see tests/fakes)."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import BAD_INPUT, BUILD, FAIL, INCONCLUSIVE, PASS, not_tested, rates, rigcheck

FAKES = BUILD / "tests/fakes"
pytestmark = pytest.mark.skipif(not (FAKES / "libcuda.so.1").exists(), reason="built without CUDA")
SECOND = {"index": 1, "uuid": "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1", "pci_address": "0000:42:00.0"}
GEMMS = ["gemm-bf16", "gemm-fp16", "gemm-tf32", "gemm-fp32", "gemm-fp8", "gemm-int8"]
LOADER = {"loader": {"workers": 1, "batch_size": 4, "sample_list": "1M", "pace": "gpu"}}


def fakes(**settings):
    defaults = {
        "LD_LIBRARY_PATH": FAKES,
        "VIRTUAL_ENV": "",
        "CONDA_PREFIX": "",
        "FAKE_GPUS": "90,90",
        "FAKE_FAULT_GPU": 1,
    }
    return {key: str(value) for key, value in (defaults | settings).items()}


@pytest.fixture
def gpu(start):
    def starter(tests, *arguments, beside=None, duration="500ms", shape="steady", **settings):
        workloads = {"gpu": {"tests": tests, "vram": "4M"}} | (beside or {})
        return start(
            *arguments, stage={"duration": duration, "shape": shape, "workloads": workloads}, env=fakes(**settings)
        )

    return starter


@pytest.fixture
def fault(gpu):
    """Runs until the fault on the second card has failed the run, and gives the errors."""

    def runner(test, name, after=40, **settings):
        job = gpu(test, "--stop-on-error", duration="1m", FAKE_FAULT=name, FAKE_FAULT_AFTER=after, **settings)
        return job.ends(FAIL)["errors"], re.findall(r"flipped (\w+)", job.errors)

    return runner


def test_mixed_healthy_cards_pass_with_telemetry(gpu):
    report = gpu([*GEMMS, "transfer", "peer", "feed", "vram"], FAKE_GPUS="90,75", duration="2s").ends(PASS)
    tests = rates(report, "gpu")["tests"]
    assert all(tests[name]["verified_flops"] > 0 for name in GEMMS)
    assert all(tests[name]["verified_bytes"] > 0 for name in ("transfer", "peer", "vram"))
    assert {what for what in not_tested(report) if "gemm" in what} == {
        "gpu 1 gemm-bf16",
        "gpu 1 gemm-tf32",
        "gpu 1 gemm-fp8",
    }
    assert "gpu 1 ECC counters" in not_tested(report)
    assert (report["coverage"]["gpus"], report["coverage"]["gpus_total"]) == (2, 2)
    card = report["telemetry"][-1]
    assert (card["gpu"], card["temperature_c"]["max"], card["power_w"]["max"], card["clock_reasons"]) == (
        SECOND,
        61,
        315,
        ["power cap"],
    )


def test_pulses_gate_the_cards_too(gpu):
    assert gpu(["gemm-bf16", "vram"], shape="pulses", duration="1s").ends(PASS)["stages"][0]["edges"] > 4


def test_the_loaders_batches_reach_every_card(gpu):
    report = gpu("feed", beside=LOADER, duration="3s").ends(PASS)
    assert rates(report, "gpu")["verified_images"] > 0
    assert rates(report, "gpu")["verified_flops"] > 0
    assert rates(report, "loader")["verified_images"] <= rates(report, "gpu")["verified_images"] + 100


def test_only_the_driver_is_enough_for_some(gpu):
    report = gpu(["gemm-bf16", "gemm-fp32", "transfer", "vram"], RIGCHECK_CUBLASLT="none").ends(PASS)
    assert rates(report, "gpu")["tests"]["gemm-fp32"]["verified_flops"] > 0
    assert "cuBLASLt was not found" in not_tested(report)["gpu 0 gemm-bf16"]


@pytest.mark.parametrize(
    ("variable", "folder"), [("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/lib"), ("CONDA_PREFIX", "lib")]
)
def test_cublaslt_is_found_in_the_active_environment_unless_others_can_write_it(gpu, tmp_path, variable, folder):
    library = next(FAKES.glob("libcublasLt.so.*"))
    (tmp_path / folder).mkdir(parents=True)
    shutil.copy(library, tmp_path / folder)

    def loaded():
        job = gpu("gemm-bf16", duration="1m", FAKE_GPUS="90", **{variable: tmp_path}).under_load()
        with open(f"/proc/{job.workers('gpu')[0]}/maps") as maps:
            found = str(tmp_path / folder) in maps.read()
        job.process.kill()
        return found

    assert loaded()
    (tmp_path / folder).chmod(0o777)
    assert loaded() == (os.geteuid() != 0)


@pytest.mark.parametrize(
    ("test", "name", "detail"),
    [
        ("gemm-bf16", "product-bit", ""),
        ("gemm-int8", "product-bit", ""),
        ("gemm-fp8", "product-nan", "NaN"),
        ("gemm-fp16", "product-dropped", ""),
        ("gemm-tf32", "operand-bit", "1 wrong word"),
        ("gemm-fp32", "checker-skipped", "a check did not run"),
        ("gemm-bf16", "sticky", "(719)"),
        ("vram", "hang", "has not finished"),
    ],
)
def test_a_fault_is_laid_on_its_card(fault, test, name, detail):
    for after in (40, 41) if name.startswith("product") else (40,):  # one for each mode of a product
        errors, _ = fault(test, name, after)
        assert errors[0]["gpu"] == SECOND
        assert (errors[0]["test"], errors[0]["cpu"]) == (test, None)
        assert detail in errors[0]["detail"]


def test_a_wrong_gradient_names_its_pass(fault):
    errors, _ = fault("conv", "product-bit", after=(4 * 4 * 3) + 1, FAKE_GPUS="90", FAKE_FAULT_GPU=0)
    assert [error["step"] for error in errors] == ["input gradient"]


@pytest.mark.parametrize(
    ("test", "name", "step"), [("vram", "vram-bit", "check"), ("transfer", "to-card-bit", "to the card")]
)
def test_a_flipped_bit_has_its_address(fault, test, name, step):
    (error,), flipped = fault(test, name, after=10)
    assert (error["gpu"], error["step"], error["bits"], [error["device_address"]]) == (SECOND, step, [17], flipped)


def test_a_card_that_keeps_spoiling_downloads_is_blamed(fault):
    errors, _ = fault("transfer", "from-card-bit", after=10, FAKE_FAULT_TIMES=1000)
    assert (errors[0]["gpu"], errors[0]["step"]) == (SECOND, "from the card")


@pytest.mark.parametrize(("test", "beside"), [("transfer", None), ("feed", LOADER)])
def test_a_bad_host_buffer_is_not_blamed_on_the_card(fault, test, beside):
    (error,), flipped = fault(test, "host-bit", after=2, beside=beside)
    assert (error["gpu"], error["step"], [error["virtual_address"]]) == (None, "host buffer", flipped)


def test_a_batch_damaged_on_the_link(fault):
    (error,), _ = fault("feed", "to-card-bit", after=0, beside=LOADER, FAKE_GPUS="90", FAKE_FAULT_GPU=0)
    assert (error["gpu"]["index"], error["step"]) == (0, "to the card")


def test_corrupt_peer_copies_name_every_pair_that_ends_there(gpu):
    report = gpu("peer", FAKE_GPUS="90,90,90", FAKE_FAULT="peer-bit", FAKE_FAULT_TIMES=2).ends(FAIL)
    errors = report["errors"]
    assert [suspect["gpu"] for suspect in report["suspects"]] == [SECOND]
    assert {(error["peer_gpu"]["index"], error["gpu"]["index"]) for error in errors} == {(0, 1), (2, 1)}


def test_cards_are_matched_by_uuid_when_their_order_differs(gpu):
    report = gpu("gemm-bf16", FAKE_GPUS="90,75", FAKE_FAULT="swapped-order").ends(PASS)
    assert [what for what in not_tested(report) if "gemm" in what] == ["gpu 1 gemm-bf16"]


def test_a_card_that_keeps_dying_does_not_hold_up_the_rest(gpu):
    report = gpu("vram", duration="3s", FAKE_FAULT="sticky", FAKE_FAULT_AFTER=12).ends(FAIL)
    assert [error["gpu"] for error in report["errors"]] == [SECOND] * 3
    assert report["stages"][0]["seconds"] >= 2.8


@pytest.mark.parametrize(
    ("settings", "kind", "detail"),
    [
        ({"FAKE_FAULT": "ecc"}, "ecc", "corrected ECC errors: 2 new"),
        ({"FAKE_FAULT": "row-remapped"}, "ecc", "remapped: 1 new"),
        ({"FAKE_FAULT": "replays"}, "pcie", "damaged packets"),
        ({"FAKE_FAULT": "lost"}, "gpu", "left the bus"),
        ({"FAKE_FAULT": "xid", "FAKE_XID": 79}, "gpu", "Xid 79"),
    ],
)
def test_nvml_reports_what_is_new(gpu, settings, kind, detail):
    (error,) = gpu("vram", "--stop-on-error", duration="1m", FAKE_FAULT_AFTER=2, **settings).ends(FAIL, detail)[
        "errors"
    ]
    assert (error["kind"], error["gpu"]) == (kind, SECOND)


@pytest.mark.parametrize(
    ("settings", "status", "message"),
    [
        ({"FAKE_FAULT": "xid", "FAKE_XID": 31}, PASS, ""),
        ({"FAKE_FAULT": "nvml-stalls"}, INCONCLUSIVE, "the monitor of gpu telemetry died or stopped"),
        ({"FAKE_FAULT": "xid", "FAKE_XID": 119}, INCONCLUSIVE, "Xid 119"),
        ({"FAKE_FAULT": "product-rounded"}, INCONCLUSIVE, "points to the library"),
        ({"FAKE_FAULT": "sticky"}, INCONCLUSIVE, "before any load"),
        ({"FAKE_FREE_MIB": 1}, INCONCLUSIVE, "not enough free memory"),
        ({"FAKE_CUDA_INIT": 803}, INCONCLUSIVE, "reboot"),
        ({"FAKE_CUDA_VERSION": 11040}, INCONCLUSIVE, "update the driver"),
    ],
)
def test_what_is_not_the_cards_fault(gpu, settings, status, message):
    gpu("gemm-bf16", **settings).ends(status, message)


def test_a_card_without_a_driver_is_inconclusive_and_no_card_passes(gpu, tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    (root / "proc").symlink_to("/proc")
    beside = {"memory": {"size": "4M"}}
    report = gpu("vram", beside=beside, FAKE_CUDA_INIT=34, RIGCHECK_SYSTEM_ROOT=root).ends(PASS)
    assert not_tested(report)["gpu"] == "no NVIDIA GPU found"
    card = root / "sys/bus/pci/devices/0000:01:00.0"
    card.mkdir(parents=True)
    (card / "vendor").write_text("0x10de\n")
    (card / "class").write_text("0x030000\n")
    gpu("vram", beside=beside, FAKE_CUDA_INIT=34, RIGCHECK_SYSTEM_ROOT=root).ends(
        INCONCLUSIVE, "install NVIDIA's driver"
    )
    gpu("vram", "--gpus", "none", beside=beside, FAKE_CUDA_INIT=34, RIGCHECK_SYSTEM_ROOT=root).ends(PASS)


def test_the_choice_of_cards_is_honoured(gpu):
    bad_second = {"FAKE_FAULT": "vram-bit"}
    assert not_tested(gpu("vram", "--gpus", "0", **bad_second).ends(PASS))["gpu 1"] == "left out by --gpus"
    gpu("vram", CUDA_VISIBLE_DEVICES="0", **bad_second).ends(PASS)
    assert gpu("vram", CUDA_VISIBLE_DEVICES="1", **bad_second).ends(FAIL)["errors"][0]["gpu"] == SECOND | {"index": 0}
    gpu("vram", "--gpus", "2").ends(BAD_INPUT, "there is no GPU 2")
    assert "exclusive" in not_tested(gpu(["peer", "vram"], FAKE_COMPUTE_MODE=3).ends(PASS))["gpu 0 peer"]


def test_a_card_at_its_slowdown_temperature_stops_the_load(gpu):
    for job in [
        gpu("vram", duration="1m", shape={"pulses": {"duty": "5%"}}, FAKE_FAULT=fault)
        for fault in ("hot", "hot-without-limit")
    ]:
        job.ends(INCONCLUSIVE, "GPU 1 is at 61 C")


def test_selftest_plants_faults_on_the_cards():
    result = rigcheck("selftest", env=fakes())
    assert result.returncode == 0, result.stdout
    assert len(re.findall(r"gpu \d \S+ +planted fault caught", result.stdout)) == 22


def test_the_check_for_real_cards_runs():
    result = subprocess.run(
        [BUILD / "tests/card_check", "10ms"], env=os.environ | fakes(), capture_output=True, text=True, check=False
    )
    assert "every planted fault was placed" in result.stdout, result.stdout
