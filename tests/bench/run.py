#!/usr/bin/python3
"""Measures rigcheck beside its peers. Run it through `./build.sh bench`, on a machine that is otherwise idle."""

import argparse
import importlib
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import photographs

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "system"))
simulated = importlib.import_module("simulated")
CPUS = len(os.sched_getaffinity(0))
TESTS = {
    "memory": ("methods", ["sweep", "stream", "copy", "chase", "retention"]),
    "cpu": ("kernels", ["gemm-fp32", "gemm-bf16", "gemm-int8", "conv", "zlib", "zstd", "hash", "contention", "churn"]),
}
PATTERNS = ["random", "address", "walking-ones", "walking-zeros", "checkerboard", "toggle", "moving-inversions"]


def output_of(*command):
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False).stdout


def rate(report, unit):
    workload = report["workloads"][0]
    return workload[f"verified_{unit}"] / workload["seconds"]


def row(name, figure):
    print(f"| {name} | {figure} |", flush=True)


class Bench:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder

    def command(self, *arguments):
        return [self.options.rigcheck, "run", "--json", "--out", tempfile.mkdtemp(dir=self.folder), *arguments]

    def run(self, *arguments):
        report = json.loads(output_of(*self.command(*arguments)))
        if report.get("verdict") != "pass":
            sys.exit(f"a clean run did not pass: {report.get('shortfalls') or report.get('errors') or report}")
        return report

    def run_stage(self, duration="5s", **stage):
        profile = self.folder / "profile.yaml"
        profile.write_text(json.dumps({"stages": [{"duration": duration, **stage}]}))
        return self.run(profile)

    def side_by_side(self, name, ours, theirs, scale, unit):
        """Alternates the two, and gives the medians and the range of the ratio."""
        pairs = [(ours(), theirs()) for _ in range(self.options.rounds)]
        ratios = [mine / peer for mine, peer in pairs]
        mine, peer = (statistics.median(side) / scale for side in zip(*pairs, strict=True))
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        row(name, f"{mine:.1f} against {peer:.1f} {unit}: {statistics.median(ratios):.2f}x ({spread})")

    def memory(self):
        def stressapptest():
            # It prints MiB/s of reads plus writes, and verifies what it reads.
            text = output_of("stressapptest", "-M", 4096, "-s", 10)
            return float(re.search(r"Memory Copy: .* at ([\d.]+)MB/s", text)[1]) * 2**20 / 2

        def default():
            return rate(self.run("--only", "memory", "--memory", "4GiB", "--duration", "10s"), "bytes")

        def avx2():
            return rate(self.run_stage("10s", isa="avx2", workloads={"memory": {"size": "4GiB"}}), "bytes")

        self.side_by_side("memory, against stressapptest", default, stressapptest, 1e9, "GB/s")
        self.side_by_side("memory under isa: avx2, against stressapptest", avx2, stressapptest, 1e9, "GB/s")

    def gemm(self):
        def peak(kernel):
            text = output_of("likwid-bench", "-t", kernel, "-W", f"N:{16 * CPUS}kB:{CPUS}")
            return float(re.search(r"MFlops/s:\s+([\d.]+)", text)[1]) * 1e6

        widest = "avx512" if "avx512f" in Path("/proc/cpuinfo").read_text() else "avx"
        self.side_by_side(
            "gemm-fp32, against likwid-bench's FMA peak",
            lambda: rate(self.run("--only", "cpu", "--duration", "5s"), "flops"),
            lambda: peak(f"peakflops_sp_{widest}_fma"),
            1e9,
            "GFLOP/s",
        )
        self.side_by_side(
            "gemm-fp32 under isa: avx2, against the AVX2 peak",
            lambda: rate(self.run_stage(isa="avx2", workloads={"cpu": {}}), "flops"),
            lambda: peak("peakflops_sp_avx_fma"),
            1e9,
            "GFLOP/s",
        )

    def loader(self):
        dataset = self.options.dataset or photographs.cut(self.folder / "photographs", 1000)
        sizes = [file.stat().st_size for file in Path(dataset).rglob("*") if file.is_file()]
        row("data set", f"{len(sizes)} files of {statistics.mean(sizes) / 1000:.0f} kB on average")
        for workers in (CPUS, 4 * CPUS):
            arguments = ["--only", "loader", "--dataset", dataset, "--workers", workers, "--duration", "10s"]
            peer = [sys.executable, HERE / "pytorch_loader.py", dataset, workers, 10]
            self.side_by_side(
                f"loader with {workers} workers, against PyTorch's DataLoader",
                lambda arguments=arguments: rate(self.run(*arguments), "images"),
                lambda peer=peer: float(output_of(*peer)),
                1,
                "images/s",
            )

    def scheduler(self):
        for name, arguments in (
            ("quick", ["--memory", "4GiB"]),
            ("256 loader workers", ["--only", "loader", "--workers", "256"]),
        ):
            job = subprocess.Popen(
                self.command("--duration", "15s", *arguments), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            started, process = time.monotonic(), Path(f"/proc/{job.pid}")
            time.sleep(14)
            busy = sum(int(file.read_text().split()[0]) for file in process.glob("task/*/schedstat")) / 1e9
            share = busy / (time.monotonic() - started)
            peak = int(re.search(r"VmHWM:\s+(\d+)", (process / "status").read_text())[1]) / 1024
            job.wait()
            row(f"scheduler's own cost, {name}", f"{share:.2%} of a core, {peak:.0f} MiB")

    def can_run(self, kernel):
        if not hasattr(self, "lacking"):
            self.lacking = {
                item["what"]
                for item in json.loads(output_of(self.options.rigcheck, "selftest", "--json"))["not_tested"]
            }
        return f"cpu {kernel}" not in self.lacking

    def commands(self):
        """Everything but the load, on small and large inputs."""

        def timed(name, *arguments, size=0):
            began = time.monotonic()
            with subprocess.Popen(
                [self.options.rigcheck, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ):
                pass
            seconds = time.monotonic() - began
            row(name, f"{seconds:.3g} s" + (f", {size / seconds / 1e6:.0f} MB/s" if size else ""))

        timed("probe", "probe")
        timed("selftest", "selftest")
        steps = "[rank0]: Epoch: [1][ 601/5005]\tTime 0.174 ( 0.198)\tLoss 3.7591e+00\tAcc@1 23.05\n"
        flood = "[9.1] pcieport 0000:00:03.0: PCIe Bus Error: severity=Corrected, type=Data Link Layer\n"
        for name, line in (
            ("training log", steps),
            ("progress bars", "\r\x1b[32m 41%|####  | 41/100 [00:04<00:06, 9.9it/s]\x1b[0m"),
            ("errors on every line", flood),
        ):
            size = (self.folder / "log").write_text(line * (400_000_000 // len(line)))
            timed(f"triage, 400 MB of {name}", "triage", self.folder / "log", size=size)
        start = simulated.real_start()
        long = (
            simulated.Simulated(start, packages=2, cores=128, gpus=8, hours=72).bad_cell().write(self.folder / "long")
        )
        timed(
            f"report, 72 h on 256 CPUs and 8 GPUs, {(long / 'journal.jsonl').stat().st_size / 1e6:.0f} MB",
            "report",
            long / "journal.jsonl",
        )
        for name, hours in (("a minute", 1 / 60), ("8 hours", 8)):
            one = simulated.Simulated(start, cores=32, gpus=1, hours=hours).write(self.folder / name / "0")
            output_of(self.options.rigcheck, "report", one)
            for host in range(1, 1000):
                shutil.copytree(one, one.parent / str(host), copy_function=os.link)
            timed(f"compare, 1,000 runs of {name}", "compare", *one.parent.iterdir())

    def tests(self):
        for kind, (key, names) in TESTS.items():
            for name in names:
                size = {"size": "4GiB"} if kind == "memory" else {}
                if kind == "cpu" and not self.can_run(name):
                    row(f"{kind} {name}", "not on this processor")
                    continue
                report = self.run_stage("3s", workloads={kind: {key: [name], **size}})
                unit, label = ("flops", "GFLOP/s") if report["workloads"][0]["verified_flops"] else ("bytes", "GB/s")
                row(f"{kind} {name}", f"{rate(report, unit) / 1e9:.3g} {label}")
        for pattern in PATTERNS:
            report = self.run_stage("3s", workloads={"memory": {"size": "4GiB", "patterns": [pattern]}})
            row(f"memory sweep, {pattern}", f"{rate(report, 'bytes') / 1e9:.3g} GB/s")
        row("loader, generated corpus", f"{rate(self.run_stage(workloads={'loader': {}}), 'images'):.0f} images/s")

    def edges(self):
        for kind, settings in (("cpu", {}), ("memory", {"size": "2GiB"})):
            stage = self.run_stage("20s", shape="pulses", workloads={kind: settings})["stages"][0]
            row(
                f"pulse edges over 2 ms late, one {kind} worker for each CPU",
                f"{stage['late_edges']} of {stage['edges']}",
            )

    def inject(self, fault, arguments):
        log = self.folder / "faults.jsonl"
        command = self.command(*arguments)
        report = json.loads(output_of(self.options.inject_fault, *fault, "--count", 200, "--log", log, "--", *command))
        return [json.loads(line) for line in log.read_text().splitlines()], report["errors"]

    def flips(self):
        if not self.options.inject_fault:
            row("flips", "not measured: give --inject-fault")
            return
        faults, errors = self.inject(
            ["memory", "--after", 8], ["--only", "memory", "--memory", "4GiB", "--duration", "35s"]
        )
        seen = {
            (error["virtual_address"], error["physical_address"], bit)
            for error in errors
            for bit in error["bits"] or []
        }
        exact = sum((fault["virtual_address"], fault["physical_address"], fault["bit"]) in seen for fault in faults)
        row("memory flips reported with exact addresses and bit", f"{exact} of {len(faults)}, in {len(errors)} errors")
        faults, errors = self.inject(["register", "--cpu", 1], ["--only", "cpu", "--duration", "30s"])
        elsewhere = sum(error["cpu"] != 1 for error in errors)
        row(
            "register flips on CPU 1 caught",
            f"{len(errors) - elsewhere} of {len(faults)}, and {elsewhere} laid elsewhere",
        )


def main():
    measures = ["memory", "gemm", "loader", "scheduler", "tests", "edges", "flips", "commands"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"any of {', '.join(measures)} (default: all)")
    parser.add_argument("--rigcheck", default=HERE.parents[1] / "build/rigcheck")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dataset", help="photographs in class folders (default: cut from mate-backgrounds)")
    parser.add_argument("--inject-fault", default=shutil.which("inject-fault"), help="a ptrace fault injector")
    options = parser.parse_args()
    if unknown := set(options.measures) - set(measures):
        parser.error(f"unknown measure: {', '.join(unknown)}")
    print("| Measure | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for measure in options.measures or measures:
            getattr(bench, measure)()


if __name__ == "__main__":
    main()
