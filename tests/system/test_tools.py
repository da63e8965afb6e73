"""triage, watch, selftest, compare and the live view, as users call them."""

import fcntl
import gzip
import json
import os
import pty
import re
import signal
import struct
import subprocess
import sys
import termios

import pytest
from conftest import BAD_INPUT, NO_GPU, PASS, RIGCHECK, alone, rigcheck


def test_triage_reads_files_and_standard_input_together(tmp_path):
    (tmp_path / "train.log").write_text(
        "step 1\nRuntimeError: DataLoader worker (pid 7) is killed by signal: Killed.\n"
    )
    result = rigcheck(
        "triage", "--json", tmp_path / "train.log", "-", input="boot\n\nOut of memory: Killed process 7 (python)\n"
    )
    finding = json.loads(result.stdout)
    assert (result.returncode, finding["cause"], finding["component"]) == (0, "resource", "oom")
    assert [(quote["source"], quote["line"]) for quote in finding["evidence"]] == [
        ("standard input", 3),
        (str(tmp_path / "train.log"), 2),
    ]


def test_triage_never_calls_an_unreadable_log_clean(tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(b"segfault at 0"))
    for name, message in (("log.gz", "zcat"), ("absent", "No such file"), ("", "Is a directory")):
        result = rigcheck("triage", tmp_path / name)
        assert result.returncode == BAD_INPUT
        assert message in result.stderr


def watch(tmp_path, script, *arguments, **options):
    """With a kernel log that is empty, until the script writes to $KMSG."""
    for name, text in (("proc/meminfo", "MemTotal: 4000000 kB\nMemAvailable: 2000000 kB\n"), ("dev/kmsg", "")):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    env = NO_GPU | {"RIGCHECK_SYSTEM_ROOT": str(tmp_path), "KMSG": str(tmp_path / "dev/kmsg")}
    return rigcheck("watch", "--out", tmp_path / "w", "--", "sh", "-c", script, *arguments, env=env, **options)


def test_watch_passes_everything_through_and_adds_nothing_to_a_success(tmp_path):
    result = watch(
        tmp_path, 'cat; echo "$0 $1 ${OMP_NUM_THREADS-unset}" >&2', "[a,b]", "--json", input="in\n" * 100_000
    )
    assert (result.returncode, result.stdout, result.stderr) == (
        0,
        "in\n" * 100_000,
        f"[a,b] --json {os.environ.get('OMP_NUM_THREADS', 'unset')}\n",
    )


@pytest.mark.parametrize(
    ("script", "status", "answer"),
    [
        ("echo 'OSError: [Errno 24] Too many open files' >&2; exit 7", 7, "RESOURCE LIMIT (fds)"),
        ("kill -SEGV $$", 139, "UNDETERMINED"),
        ("echo '3,1,1,-;Out of memory: Killed process 9 (sh)' >$KMSG; kill -KILL $$", 137, "RESOURCE LIMIT (oom)"),
        ("echo '3,1,1,-;NVRM: Xid (PCI:0000:01:00): 79, pid=9' >$KMSG; exit 1", 1, "HARDWARE (gpu)"),
        ("exec no-such-program", 127, "not found"),
    ],
)
def test_watch_explains_a_death(tmp_path, script, status, answer):
    result = watch(tmp_path, script)
    assert result.returncode == status
    assert answer in result.stderr


def test_watch_forwards_a_signal(tmp_path):
    script = "import signal, sys; signal.signal(15, lambda *_: sys.exit(42)); print(flush=True); signal.pause()"
    with subprocess.Popen(
        [RIGCHECK, "watch", "--out", tmp_path, "--", sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        env=os.environ | NO_GPU,
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 42


def on_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    env = os.environ | NO_GPU | {"TERM": "xterm", "NO_COLOR": ""} | variables
    output = b""
    with (
        subprocess.Popen([RIGCHECK, *map(str, arguments)], stdout=theirs, stderr=theirs, env=env),
        open(ours, "rb", buffering=0) as screen,
    ):
        os.close(theirs)
        try:
            while True:
                output += screen.read(4096)
        except OSError:
            return output.decode()


def test_watch_keeps_a_terminal_a_terminal(tmp_path):
    assert (
        on_terminal("watch", "--out", tmp_path, "--", "sh", "-c", "test -t 1 && test -t 2 && stty size <&1")
        == "24 80\r\n"
    )


def test_the_live_view_is_redrawn_within_80_columns(tmp_path):
    run = ["run", "--only", "memory,cpu", "--memory", "8M", "--duration", "2s", "--out"]
    screen = on_terminal(*run, tmp_path / "a")
    assert all(part in screen for part in ("A\x1b[J", "B/s", "FLOP/s", "left", "\x1b[1;32mPASS"))
    assert max(map(len, re.sub(r"\x1b\[[\d;]*\w|/tmp\S+", "", screen).splitlines())) <= 80
    assert "\x1b" not in on_terminal(*run, tmp_path / "b", "--quiet", NO_COLOR="1")


def test_dry_run_shows_the_plan_and_runs_nothing(tmp_path):
    result = rigcheck("run", "dataloader", "--dry-run", "--memory", "64M", env=NO_GPU, cwd=tmp_path)
    assert result.returncode == 0
    assert "20 workers: images in batches of" in result.stdout
    assert not os.listdir(tmp_path)


def test_selftest_catches_every_planted_fault_and_leaves_no_run(tmp_path):
    result = rigcheck("selftest", "--json", env=NO_GPU | {"TMPDIR": str(tmp_path)}, cwd=tmp_path)
    answer = json.loads(result.stdout)
    assert (result.returncode, answer["selftest"]) == (0, "ok"), answer
    assert {"memory sweep", "cpu gemm-fp32", "cpu churn", "loader images"} <= {
        test["test"] for test in answer["tests"] if test["caught"]
    }
    assert "verdict" not in answer
    assert not os.listdir(tmp_path)


@alone
def test_a_clean_diagnosis_passes_and_compares(start):
    job = start("--duration", "4s", "--memory", "8M", "--workers", "2", command="diagnose")
    report = job.ends(PASS)
    assert report["min_failing_workers"] is None
    assert "rules out" in report["diagnosis"][0]
    other = start("--only", "memory", "--memory", "8M", "--duration", "200ms")
    other.ends(PASS)
    comparison = json.loads(rigcheck("compare", job.out, other.out, "--json").stdout)
    assert [(run["verdict"], run["error_count"]) for run in comparison["runs"]] == [("pass", 0)] * 2
    assert comparison["differences"] == [{"what": "profile", "values": ["diagnose", "only-memory"]}]
    with open(other.out / "journal.jsonl", "a") as journal:  # report.json is out of date now
        journal.write('{"type":"error"}\n{"time":1,"type":"end"}\n')
    assert json.loads(rigcheck("compare", job.out, other.out, "--json").stdout)["runs"][1]["verdict"] == "fail"
    assert rigcheck("compare", job.out, f"{job.out}/").returncode == BAD_INPUT


def test_the_manual_and_completion_come_from_the_parser():
    assert all(word in rigcheck("--man-page").stdout for word in (".SS rigcheck diagnose", r"\-\-stop\-on\-error"))
    script = (
        rigcheck("--bash-completion").stdout
        + 'COMP_WORDS=(rigcheck run --dry); COMP_CWORD=2; _rigcheck; echo "${COMPREPLY[@]}"'
    )
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout == "--dry-run\n"
