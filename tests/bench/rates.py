"""The verified rate of every test on its own."""

import json

from harness import output_of, rate, row, simulated

PATTERNS = ["random", "address", "walking-ones", "walking-zeros", "checkerboard", "toggle", "moving-inversions"]


def tests(bench):
    def alone(kind, **settings):
        return bench.run(bench.profile("3s", workloads={kind: settings}))

    for method in simulated.TESTS["memory"]:
        row(f"memory {method}", f"{rate(alone('memory', size='4GiB', methods=method), 'bytes') / 1e9:.3g} GB/s")
    for pattern in PATTERNS:
        row(
            f"memory sweep, {pattern}",
            f"{rate(alone('memory', size='4GiB', patterns=pattern), 'bytes') / 1e9:.3g} GB/s",
        )
    lacking = {
        item["what"] for item in json.loads(output_of(bench.options.rigcheck, "selftest", "--json"))["not_tested"]
    }
    for kernel in simulated.TESTS["cpu"]:
        if f"cpu {kernel}" in lacking:
            row(f"cpu {kernel}", "not on this processor")
            continue
        report = alone("cpu", kernels=kernel)
        unit, label = ("flops", "GFLOP/s") if rate(report, "flops") else ("bytes", "GB/s")
        row(f"cpu {kernel}", f"{rate(report, unit) / 1e9:.3g} {label}")
    row("loader, generated corpus", f"{rate(alone('loader'), 'images'):.0f} images/s")
