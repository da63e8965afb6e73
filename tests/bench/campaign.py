#!/usr/bin/python3
"""Hundreds of short runs: clean ones under hostile conditions, ones with injected faults, and killed ones.

No clean run may fail, no faulty one may pass, and every killed one must open with the errors in its journal. It needs
root and the packages of `./build.sh bench`, and takes a quarter of an hour.
"""

import argparse
import collections
import concurrent.futures
import contextlib
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import photographs
from conditions import CONDITIONS, EMULATED, marked_for_emulation
from harness import HERE, conftest, injector, output_of

PROFILES = ["quick", "dataloader", "memory", "cores", "transients", "burn-in"]
FAULTS = [
    (["memory", "--count", "8", "--every", "0.01"], ["--only", "memory", "--memory", "256M"]),
    (["pointer"], ["--only", "cpu"]),
    (["pointer"], ["--only", "memory", "--memory", "16M"]),
    (["register", "--count", "40", "--every", "0.01"], ["--only", "cpu"]),
    (["pointer"], ["--only", "loader"]),
]


class Campaign:
    def __init__(self, options, folder):
        os.chmod(folder, 0o777)
        self.options, self.folder = options, folder
        self.program = marked_for_emulation(shutil.copy(options.rigcheck, folder))
        self.images = photographs.cut(folder / "photographs", 20)

    def start(self, name, arguments, prefix=()):
        return conftest.Job(self.folder / name, ["-q", *arguments], prefix=prefix, program=self.program)

    def clean(self, seed):
        chance = random.Random(seed)
        # Emulated, one stage of everything takes half a minute, so only the first few are.
        conditions = EMULATED if seed < 6 else CONDITIONS
        name, condition = list(conditions.items())[seed % len(conditions)]
        text = output_of(self.program, "profiles", "quick" if conditions is EMULATED else chance.choice(PROFILES))
        isa = chance.choice(["sse4", "avx2", "best"])
        profile = self.folder / f"{seed}.yaml"
        profile.write_text(text if "isa:" in text else text.replace("    duration:", f"    isa: {isa}\n    duration:"))
        arguments = [
            profile,
            "--duration",
            "8s" if conditions is EMULATED else "2s",
            "--workers",
            chance.randint(1, 4),
            "--seed",
            seed,
        ]
        arguments += [] if "cgroup of" in name else ["--memory", "32M"]
        arguments += ["--dataset", self.images] * (chance.random() < 0.7)
        with condition(f"rigcheck-campaign-{seed}") as prefix:
            job = self.start(f"clean-{seed}", arguments, prefix)
            for number in [signal.SIGSTOP, signal.SIGCONT] * 2 * (name == "stop and continue"):
                time.sleep(chance.uniform(0.1, 0.8))
                os.killpg(job.pid, number)
            return self.outcome(f"clean, {name}", job, right=("pass", "inconclusive"))

    def faulty(self, seed):
        fault, arguments = FAULTS[seed % len(FAULTS)]
        prefix = [self.options.inject_fault, *fault, "--after", "0.7", "--seed", seed, "--log", os.devnull, "--"]
        job = self.start(
            f"faulty-{seed}", [*arguments, "--dataset", self.images, "--duration", "5s", "--stop-on-error"], prefix
        )
        return self.outcome(f"{fault[0]} fault in {arguments[1]}", job, right=("fail",))

    def hot_code(self, seed):
        """Flips a bit of the instruction that a worker is at, in the copy that all processes share."""
        chance = random.Random(seed)
        name, kind, settings = [("libz", "cpu", {"kernels": "zlib"}), ("libjpeg", "loader", {"workers": 4})][seed % 2]
        folder = self.folder / f"code-{seed}"
        folder.mkdir()
        library, env = conftest.own_library(name, folder)
        (folder / "p.yaml").write_text(json.dumps({"stages": [{"duration": "3s", "workloads": {kind: settings}}]}))
        job = conftest.Job(folder / "run", ["-q", folder / "p.yaml"], env=env, program=self.program).under_load()
        offset = conftest.wait_until(lambda: injector.running_at(chance.choice(job.workers(kind)), library))
        with open(library, "r+b", buffering=0) as file:
            os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, offset)[0] ^ 1 << chance.randrange(8)]), offset)
        report = json.loads(job.process.communicate()[0])
        blamed = " and ".join(suspect["component"] for suspect in report["suspects"])
        if blamed != "ram":
            print(seed, blamed, report["errors"][:2], report["shortfalls"][:2], file=sys.stderr)
        return f"a flip in {name}", f"{report['verdict']} against {blamed}", blamed != "ram"

    def killed(self, seed):
        chance = random.Random(seed)
        job = self.start(f"killed-{seed}", ["--only", "memory,loader", "--memory", "256M", "--workers", "1"])
        conftest.wait_until(job.under_load if seed % 2 else job.records)
        for _ in range(chance.randrange(12)):
            time.sleep(chance.uniform(0, 0.25))
            for pid in job.workers("memory")[: seed % 2]:
                with contextlib.suppress(OSError, ValueError):  # it has no memory yet
                    injector.overwrite(pid, 8)
        synced = [record for record in job.records() if record["type"] == "error"]
        job.process.kill()
        job.process.communicate()
        report = json.loads(output_of(self.program, "report", "--json", job.out))
        kept = {error["time"] for error in synced} <= {error["time"] for error in report["errors"]}
        return (
            "killed",
            report["verdict"],
            not kept or report["verdict"] != ("fail" if report["errors"] else "inconclusive"),
        )

    @staticmethod
    def outcome(name, job, right):
        output, errors = job.process.communicate()
        report = json.loads(output or "{}")
        # An injector that is attached as the program ends takes its exit status, so the report's word counts.
        verdict = report.get(
            "verdict", {3: "inconclusive"}.get(job.process.returncode, f"exit {job.process.returncode}")
        )
        if verdict != right[0]:
            print(
                name,
                verdict,
                report.get("errors", [])[:1] or report.get("shortfalls", [])[:1] or errors,
                file=sys.stderr,
            )
        return name, verdict, verdict not in right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rigcheck", default=HERE.parents[1] / "build/rigcheck")
    parser.add_argument("--inject-fault", required=True, help="a ptrace fault injector")
    parser.add_argument(
        "--runs", type=int, nargs=4, default=[216, 200, 40, 100], metavar=("CLEAN", "FAULTY", "CODE", "KILLED")
    )
    options = parser.parse_args()
    # Two at a time, so that each has a busy neighbour.
    with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor(2) as pool:
        campaign = Campaign(options, Path(folder))
        kinds = zip((campaign.clean, campaign.faulty, campaign.hot_code, campaign.killed), options.runs, strict=True)
        results = [result for kind, count in kinds for result in pool.map(kind, range(count))]
    for (name, verdict, wrong), count in sorted(collections.Counter(results).items()):
        print(f"{name}: {verdict} in {count} runs{', WRONG' * wrong}")
    return any(wrong for _, _, wrong in results)


if __name__ == "__main__":
    sys.exit(main())
