"""Runs the real binary, as users do."""

import fcntl
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from system_root import Root

BUILD = Path(os.environ.get("RIGCHECK_BUILD", Path(__file__).parents[2] / "build"))
RIGCHECK = BUILD / "rigcheck"
PASS, FAIL, BAD_INPUT, INCONCLUSIVE = range(4)
# The tests must not depend on, or be failed by, the machine's own cards.
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


unsanitized = pytest.mark.skipif(
    BUILD.name == "sanitize", reason="the sanitizers need more memory than the plan allows for"
)


@pytest.fixture(autouse=True)
def no_sanitizer_speaks(monkeypatch):
    """A finding in a worker would only make its run inconclusive, which many tests expect. Crashes are rigcheck's to handle."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o777)
    monkeypatch.setenv(
        "ASAN_OPTIONS",
        f"log_path={folder}/log:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0:detect_leaks=0",
    )
    yield
    findings = "".join(log.read_text() for log in folder.iterdir())
    shutil.rmtree(folder)
    assert findings == ""


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
needs_two_cores = pytest.mark.skipif(
    len(
        {
            Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings").read_text()
            for cpu in os.sched_getaffinity(0)
        }
    )
    < 2,
    reason="needs two physical cores",
)
alone = pytest.mark.alone


def pytest_configure(config):
    config.addinivalue_line("markers", "alone: no other test runs beside it")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("alone") is not None)


@pytest.fixture(autouse=True)
def share_of_the_machine(request, tmp_path_factory):
    """Several tests run at once, and rigcheck rightly calls a long run starved then. Those, and the crowded ones, run alone."""
    with open(tmp_path_factory.getbasetemp().parent / "machine.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH)
        yield


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def family(pid):
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return []
    return [pid] + [member for child in children for member in family(int(child))]


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def rigcheck(*arguments, env=None, **options):
    options.setdefault("timeout", 120)
    return subprocess.run(
        [RIGCHECK, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        env=os.environ | (env or {}),
        **options,
    )


class Job:
    """A `rigcheck run` in the background."""

    def __init__(self, out, arguments, env=None, prefix=(), program=RIGCHECK, command="run", **options):
        self.out = out
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [*prefix, program, command, "--json", "--out", out, *arguments]
        self.process = subprocess.Popen(
            list(map(str, command)),
            text=True,
            errors="replace",
            start_new_session=True,
            env=os.environ | (NO_GPU if env is None else env),
            **options,
        )
        self.pid = self.process.pid

    def records(self):
        journal = self.out / "journal.jsonl"
        lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
        return [json.loads(line) for line in lines]

    def errors_so_far(self):
        return [record for record in self.records() if record["type"] == "error"]

    def under_load(self):
        wait_until(lambda: any(record["type"] == "progress" and record["seconds"] > 0 for record in self.records()))
        return self

    def workers(self, kind):
        def named(pid):
            try:
                return Path(f"/proc/{pid}/comm").read_text() == f"rigcheck-{kind}\n"
            except OSError:
                return False

        return [pid for pid in family(self.pid) if named(pid)]

    def ends(self, status, saying=""):
        """Waits, and returns the report."""
        output, self.errors = self.process.communicate(timeout=120)
        report = json.loads(output) if output else {}
        brief = {key: report.get(key) for key in ("error", "shortfalls")}, (report.get("errors") or [])[:3], self.errors
        assert self.process.returncode == status, brief
        assert saying in json.dumps(brief), brief
        return report


@pytest.fixture
def start(tmp_path):
    """Starts a run: from flags, or from the keys of one stage. Whatever is left of it is killed afterwards."""
    jobs = []

    def starter(*arguments, stage=None, out=None, **options):
        if stage:
            profile = tmp_path / f"profile-{len(jobs)}.yaml"
            profile.write_text(json.dumps({"stages": [{"duration": "1s"} | stage]}))
            arguments = (profile, *arguments)
        jobs.append(Job(out or tmp_path / f"run-{len(jobs)}", arguments, **options))
        return jobs[-1]

    yield starter
    for job in jobs:
        job.process.kill()
        job.process.wait()


@pytest.fixture
def root(tmp_path):
    return Root(tmp_path / "root")


@pytest.fixture
def loaded(start, root):
    def starter(*arguments, duration="2s", shape="steady", **options):
        return start(
            *arguments,
            stage={
                "name": "soak",
                "duration": duration,
                "shape": shape,
                "workloads": {"cpu": {"kernels": "hash", "workers": 1}},
            },
            env=root.env,
            **options,
        ).under_load()

    return starter


def own_library(name, folder):
    """Of a library, with the environment under which rigcheck uses it."""
    path = re.search(rf"=> (\S+/{name}\.so\S*)", subprocess.check_output(["ldd", RIGCHECK], text=True))[1]
    return shutil.copy(path, folder), NO_GPU | {"LD_LIBRARY_PATH": str(folder)}


def not_tested(report):
    return {item["what"]: item["why"] for item in report["not_tested"]}


def rates(report, kind):
    return next(workload for workload in report["workloads"] if workload["kind"] == kind)
