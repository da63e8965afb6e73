"""What everything but the load costs, on small and large inputs."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from harness import conftest, output_of, row, simulated


def timed(bench, name, *arguments, size=0, prefix=()):
    usage = bench.folder / "usage"
    began = time.monotonic()
    command = ["time", "-q", "-o", usage, "-f", "%M", *prefix, bench.options.rigcheck, *arguments]
    status = subprocess.run(list(map(str, command)), capture_output=True, check=False).returncode
    seconds = time.monotonic() - began
    speed = f", {size / seconds / 1e6:.0f} MB/s" if size else ""
    row(name, f"{seconds:.3g} s{speed}, {int(usage.read_text()) / 1024:.0f} MiB, exit {status}")


def scheduler(bench):
    for name, arguments in (
        ("quick", ["--memory", "4GiB"]),
        ("256 loader workers", ["--only", "loader", "--workers", "256"]),
    ):
        job = bench.start("--duration", "15s", *arguments)
        started, process = time.monotonic(), Path(f"/proc/{job.pid}")
        time.sleep(14)
        busy = sum(int(file.read_text().split()[0]) for file in process.glob("task/*/schedstat")) / 1e9
        share = busy / (time.monotonic() - started)
        peak = int(re.search(r"VmHWM:\s+(\d+)", (process / "status").read_text())[1]) / 1024
        job.process.communicate()
        row(f"scheduler's own cost, {name}", f"{share:.2%} of a core, {peak:.0f} MiB")


def commands(bench):
    for command in ("probe", "profiles", "selftest"):
        timed(bench, command, command)
    timed(bench, "watch of a command that ends at once", "watch", "--out", bench.folder / "short", "--", "true")
    for name, line in (
        ("training log", "[rank0]: Epoch: [1][ 601/5005]\tTime 0.174 ( 0.198)\tLoss 3.7591e+00\tAcc@1 23.05\n"),
        ("progress bars", "\r\x1b[32m 41%|####  | 41/100 [00:04<00:06, 9.9it/s]\x1b[0m"),
        (
            "errors on every line",
            "[9.1] pcieport 0000:00:03.0: PCIe Bus Error: severity=Corrected, type=Data Link Layer\n",
        ),
    ):
        size = (bench.folder / "log").write_text(line * (400_000_000 // len(line)))
        timed(bench, f"triage, 400 MB of {name}", "triage", bench.folder / "log", size=size)


def journals(bench):
    start = simulated.real_start()
    for hours in (72, 720):
        run = simulated.Simulated(start, packages=2, cores=128, gpus=8, hours=hours).bad_cell(2000)
        journal = run.write(bench.folder / str(hours)) / "journal.jsonl"
        timed(
            bench, f"report, {hours} h on 256 CPUs and 8 GPUs, {journal.stat().st_size / 1e6:.0f} MB", "report", journal
        )
    for name, hours in (("a minute", 1 / 60), ("8 hours", 8)):
        one = simulated.Simulated(start, cores=32, gpus=1, hours=hours).write(bench.folder / name / "0")
        output_of(bench.options.rigcheck, "report", one)
        for host in range(1, 1000):
            shutil.copytree(one, one.parent / str(host), copy_function=os.link)
        timed(bench, f"compare, 1,000 runs of {name}", "compare", *one.parent.iterdir())


def latency(bench):
    for arguments in (
        "--only cpu",
        "--only loader",
        "quick --memory 64M",
        "quick",
        "burn-in --workers 256",
        "--only loader --workers 1000",
    ):
        began = time.time()
        job = bench.start(*arguments.split()).under_load()
        first = next(record for record in job.records() if record["type"] == "progress" and record["seconds"] > 0)
        interrupted = time.time()
        os.killpg(job.pid, signal.SIGINT)
        job.ends(conftest.INCONCLUSIVE)
        loaded = first["time"] - first["seconds"] - began
        row(f"run {arguments}", f"load after {loaded:.2f} s; over {time.time() - interrupted:.2f} s after Ctrl-C")


def refusals(bench):
    stage = {"duration": "1m", "workloads": {"cpu": {"workers": 1000, "kernels": "hash"}}}
    laughs = "".join(f"  - &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 30))
    profiles = {
        "1 GiB": None,
        "nested 100,000 deep": "[" * 100_000,
        "aliases that expand to 9^29 items": "stages:\n  - &a0 x\n" + laughs,
        "20,000 anchors": "stages: [" + ",".join(f"&{index} []" for index in range(20_000)) + "]",
        "60,000 stages by alias": f"stages: [&s {json.dumps(stage)}{', *s' * 60_000}]",
        "256 stages of 1,000 workers": f"stages: [&s {json.dumps(stage)}{', *s' * 255}]",
        "60,000 documents": "---\n" * 60_000,
        "nothing": "",
    }
    cap = ["prlimit", "--as=2000000000"]
    for name, text in profiles.items():
        with open(bench.folder / "profile.yaml", "w") as file:
            file.truncate(2**30 if text is None else file.write(text))
        timed(bench, f"a profile of {name}", "run", file.name, "--out", bench.folder / "run", prefix=cap)
    for name, line in (
        ("devices", "Memory Device\n\tSize: 8 GB\n\tType: DDR4\n"),
        ("blank lines", "\n"),
        ("handles", "Handle 0x1\n"),
    ):
        (bench.folder / "dump").write_text(line * (2**24 // len(line)))
        timed(bench, f"16 MiB of dmidecode's {name}", "probe", "--smbios", bench.folder / "dump", prefix=cap)
    for flag in ("--smbios", "--topology", "--pci", "--spd"):
        timed(bench, f"probe {flag} of an endless file", "probe", flag, "/dev/zero", prefix=cap)
    timed(bench, "report of an endless file", "report", "/dev/zero", prefix=cap)
