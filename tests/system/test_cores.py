"""A bad core is named, with its instructions, also when it first shows as bad RAM."""

import os
import time

import injector
import pytest
import yaml
from conftest import BAD_INPUT, FAIL, PASS, needs_two_cores, not_tested, rigcheck, wait_until

BAD_CPU = max(os.sched_getaffinity(0))


def spoil_vectors_on_the_bad_cpu(job):
    for worker in job.workers("cpu"):
        with injector.halted(worker):
            if os.sched_getaffinity(worker) == {BAD_CPU}:
                for register in range(16):
                    injector.flip_vector_bit(worker, register, 40)
    time.sleep(0.02)


def spoil_until_an_instruction_is_named(job):
    wait_until(lambda: spoil_vectors_on_the_bad_cpu(job) or any("wrong_instruction" in e for e in job.errors_so_far()))


@needs_two_cores
def test_a_bad_core_is_named_with_its_instructions_and_its_programs_can_be_run_again(start):
    job = start(stage={"duration": "1m", "isa": "sse4", "workloads": {"cpu": {"kernels": "instructions"}}}).under_load()
    spoil_until_an_instruction_is_named(job)
    job.process.terminate()
    report = job.ends(FAIL)
    named = [error["wrong_instruction"] for error in report["errors"] if "wrong_instruction" in error]
    suspect = report["suspects"][0]
    assert BAD_CPU in suspect["cpus"]
    assert set(suspect["instructions"]) == {wrong["mnemonic"] for wrong in named}

    profile = job.out / "failing-programs.yaml"
    (stage,) = yaml.safe_load(profile.read_text())["stages"]
    assert (stage["cpus"], stage["isa"]) == (BAD_CPU, "sse4")
    assert set(stage["workloads"]["cpu"]["programs"]) == {int(wrong["program"], 16) for wrong in named}
    again = start(profile, "--duration", "1m").under_load()
    spoil_until_an_instruction_is_named(again)
    again.process.terminate()
    errors = again.ends(FAIL)["errors"]
    assert {error["wrong_instruction"]["program"] for error in errors if "wrong_instruction" in error} <= {
        wrong["program"] for wrong in named
    }


@needs_two_cores
@pytest.mark.parametrize("core_is_bad", [False, True])
def test_an_error_in_memory_is_followed_up_on_the_cores(start, core_is_bad):
    job = start(stage={"duration": "2s", "cpus": BAD_CPU, "workloads": {"memory": {"size": "64M"}}}).under_load()
    injector.flip_bit(job.workers("memory")[0], 5)
    if core_is_bad:
        wait_until(lambda: any(r["type"] == "progress" and r["stage"] == 1 and r["seconds"] for r in job.records()))
        spoil_until_an_instruction_is_named(job)
    report = job.ends(FAIL)
    assert len(report["stages"]) == 2
    (suspect,) = report["suspects"]
    assert suspect["component"] == ("cpu" if core_is_bad else "ram")
    assert any("instruction tests without an error" in line for line in suspect["evidence"]) != core_is_bad


def test_one_core_alone_says_that_it_had_no_other_to_compare_with(start):
    job = start("--cpus", BAD_CPU, stage={"duration": "300ms", "workloads": {"cpu": {"kernels": "instructions"}}})
    assert "cpu instructions (against another core)" in not_tested(job.ends(PASS))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("cpus: 4000, workloads: {cpu: {}}", "CPU 4000 is absent"),
        ("workloads: {cpu: {programs: [0x12]}}", "'instructions' beside 'programs'"),
        ("workloads: {cpu: {kernels: instructions, programs: [12]}}", "a program's number"),
    ],
)
def test_a_wrong_replay_profile_is_refused(tmp_path, keys, message):
    (tmp_path / "p.yaml").write_text(f"stages: [{{duration: 1s, {keys}}}]")
    result = rigcheck("run", tmp_path / "p.yaml", "--dry-run")
    assert result.returncode == BAD_INPUT
    assert message in result.stderr
