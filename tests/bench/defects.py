"""How many modelled processor defects are found, how soon, and whether the core and the instruction are named."""

import json
import os
import re
import signal
import statistics
import subprocess
import time
from pathlib import Path

from harness import output_of, row

BAD_CPU = 1
MOST_SPOILED = 50  # the model stops there, so the rest of a run could add nothing


class Trial:
    """One run on a core with one defect."""

    def __init__(self, bench, defect, *arguments):
        self.log = bench.folder / "spoiled.jsonl"
        self.log.write_text("")
        job = bench.start(*arguments, prefix=[*model(bench, defect), "--log", self.log, "--"])
        while job.process.poll() is None and len(self.spoiled()) < MOST_SPOILED:
            time.sleep(0.5)
        if job.process.poll() is None:
            time.sleep(1)
            os.kill(next(iter(children(job.pid)), job.pid), signal.SIGINT)
        self.report = json.loads(job.process.communicate()[0])
        self.failed = self.report["verdict"] == "fail"
        suspect = self.report["suspects"][0] if self.failed else {}
        self.core_named = suspect.get("component") == "cpu" and BAD_CPU in suspect["cpus"]
        self.named = suspect.get("instructions", [])[:3]
        mnemonics = {re.sub(r"^(rep\w*|lock) ", "", line["instruction"]).split()[0] for line in self.spoiled()}
        self.instruction_named = bool(mnemonics.intersection(self.named))
        self.seconds = self.report["errors"][0]["time"] - self.report["start_time"] if self.failed else float("inf")

    def spoiled(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]


def children(pid):
    return map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())


def table(bench):
    return ["--defects", bench.options.defects] if bench.options.defects else []


def model(bench, defect):
    return [bench.options.defective_cpu, defect, *table(bench), "--cpu", BAD_CPU, "--most", MOST_SPOILED]


def all_defects(bench):
    if not bench.options.defective_cpu:
        row("defects", "not measured: give --defective-cpu")
        return []
    return output_of(bench.options.defective_cpu, "--list", *table(bench)).split()


def defects(bench):
    trials = []
    for defect in all_defects(bench):
        trials.append(trial := Trial(bench, defect, "cores", "--duration", "60s"))
        row(
            defect,
            f"{trial.report['error_count']} errors from {len(trial.spoiled())} spoiled, the first after "
            f"{trial.seconds:.1f} s; {'its' if trial.core_named else 'NOT its'} core; {', '.join(trial.named)}",
        )
    if trials:
        for name, fact in (
            ("fails", "failed"),
            ("names the core", "core_named"),
            ("names the instruction", "instruction_named"),
        ):
            row(f"`cores` {name}", f"{sum(getattr(trial, fact) for trial in trials)} of {len(trials)}")
        row("median time to the first error", f"{statistics.median(trial.seconds for trial in trials):.1f} s")


def quick_defects(bench):
    if trials := {
        name: Trial(bench, name, "quick", "--memory", "1G", "--stop-on-error") for name in all_defects(bench)
    }:
        row("`quick` fails", f"{sum(trial.failed for trial in trials.values())} of {len(trials)}")
        row("and from the first error names the core", sum(trial.core_named for trial in trials.values()))
        row("it misses", ", ".join(name for name, trial in trials.items() if not trial.failed) or "none")


def forms(bench):
    program = Path(bench.options.rigcheck).parent / "tests/instruction_forms"
    row("safe instruction forms that one worker runs in a minute", output_of(program).strip())


def defects_beside_peer(bench):
    """In 15 s each, against OpenDCDiag."""
    if not bench.options.opendcdiag:
        row("defects beside the peer", "not measured: give --opendcdiag")
        return
    ours = theirs = 0
    for defect in (names := all_defects(bench)):
        ours += Trial(bench, defect, "cores", "--duration", "15s", "--stop-on-error").failed
        peer = [
            *model(bench, defect),
            "--",
            bench.options.opendcdiag,
            "-T",
            "15s",
            "--strict-runtime",
            "-t",
            "250",
            "-F",
        ]
        result = subprocess.run([*map(str, peer), "-o", os.devnull], capture_output=True, check=False)
        theirs += result.returncode == 1
    row("defects found in 15 s", f"{ours} against OpenDCDiag's {theirs}, of {len(names)}")
