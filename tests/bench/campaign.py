#!/usr/bin/python3
"""Hundreds of short runs: clean ones under hostile conditions, ones with injected faults, and killed ones.

No clean run may fail, no faulty one may pass, and every killed one must open. It needs root, and takes a quarter of an hour.
"""

import argparse
import collections
import concurrent.futures
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import photographs

PROFILES = ["quick", "dataloader", "memory", "cores", "transients", "burn-in"]
SHM = 'mount -t tmpfs -o size=64m none /dev/shm && exec "$@"'
CONDITIONS = {
    "as root": [],
    "not root": ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"],
    "taskset": ["taskset", "-c", "0"],
    "64 MB of /dev/shm": ["unshare", "-m", "sh", "-c", SHM, "sh"],
    "32 descriptors": ["prlimit", "--nofile=32"],
    "12 processes": ["prlimit", "--nproc=12", "setpriv", "--reuid=65533", "--regid=65533", "--clear-groups"],
    "600 MB of address space": ["prlimit", "--as=600000000"],
    "stop and continue": [],
}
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
        self.program = shutil.copy(options.rigcheck, folder)
        self.images = photographs.cut(folder / "photographs", 20)

    def start(self, name, arguments, prefix=()):
        command = [
            *prefix,
            self.program,
            "run",
            "-q",
            "--json",
            "--out",
            self.folder / name,
            "--dataset",
            self.images,
            *arguments,
        ]
        return subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
        )

    def clean(self, seed):
        chance = random.Random(seed)
        condition = list(CONDITIONS)[seed % len(CONDITIONS)]
        profile = self.folder / f"{seed}.yaml"
        text = subprocess.run(
            [self.program, "profiles", chance.choice(PROFILES)], capture_output=True, text=True, check=True
        ).stdout
        isa = chance.choice(["sse4", "avx2", "best"])
        profile.write_text(text if "isa:" in text else text.replace("    duration:", f"    isa: {isa}\n    duration:"))
        arguments = [
            profile,
            "--duration",
            "1500ms",
            "--memory",
            "32M",
            "--workers",
            chance.randint(1, 4),
            "--seed",
            seed,
        ]
        job = self.start(f"clean-{seed}", arguments, CONDITIONS[condition])
        for number in [signal.SIGSTOP, signal.SIGCONT] * 2 * (condition == "stop and continue"):
            time.sleep(chance.uniform(0.1, 0.8))
            os.killpg(job.pid, number)
        return self.outcome(f"clean, {condition}", job, wrong=1)

    def faulty(self, seed):
        fault, arguments = FAULTS[seed % len(FAULTS)]
        prefix = [self.options.inject_fault, *fault, "--after", "0.7", "--seed", seed, "--log", os.devnull, "--"]
        job = self.start(f"faulty-{seed}", [*arguments, "--duration", "5s", "--stop-on-error"], prefix)
        return self.outcome(f"{fault[0]} fault in {arguments[1]}", job, wrong=0)

    def killed(self, seed):
        job = self.start(f"killed-{seed}", ["--only", "memory,loader", "--memory", "8M", "--workers", "1"])
        journal = self.folder / f"killed-{seed}/journal.jsonl"
        while not (journal.exists() and journal.stat().st_size):
            time.sleep(0.002)
        time.sleep(random.Random(seed).uniform(0, 1.2))
        job.kill()
        job.communicate()
        status = subprocess.run([self.program, "report", journal], capture_output=True, check=False).returncode
        return "killed", status, status != 3

    @staticmethod
    def outcome(name, job, wrong):
        report = json.loads(job.communicate()[0] or "{}")
        # An injector that is attached as the program ends takes its exit status, so the report's word counts.
        status = {"pass": 0, "fail": 1, "inconclusive": 3}.get(report.get("verdict"), job.returncode)
        bad = status == wrong or status not in (0, 1, 3)
        if bad or status == 3:
            print(
                name,
                status,
                report.get("error") or report.get("errors", [])[:1] or report.get("shortfalls", [])[:1],
                file=sys.stderr,
            )
        return name, status, bad


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rigcheck", default=Path(__file__).resolve().parents[2] / "build/rigcheck")
    parser.add_argument("--inject-fault", required=True, help="a ptrace fault injector")
    parser.add_argument("--runs", type=int, nargs=3, default=[200, 200, 100], metavar=("CLEAN", "FAULTY", "KILLED"))
    options = parser.parse_args()
    # Two at a time, so that each has a busy neighbour.
    with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor(2) as pool:
        campaign = Campaign(options, Path(folder))
        kinds = zip((campaign.clean, campaign.faulty, campaign.killed), options.runs, strict=True)
        results = [result for kind, count in kinds for result in pool.map(kind, range(count))]
    for (name, status, bad), count in sorted(collections.Counter(results).items()):
        print(f"{name}: exit {status} in {count} runs{', WRONG' * bad}")
    return any(bad for _, _, bad in results)


if __name__ == "__main__":
    sys.exit(main())
