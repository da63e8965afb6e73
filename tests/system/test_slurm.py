"""The batch script on a real Slurm of two nodes, which the test starts on loopback."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import injector
import pytest
from conftest import NO_GPU, RIGCHECK, alone, wait_until

SCRIPT = Path(__file__).parents[2] / "configs/rigcheck.sbatch"
pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("slurmctld") or not shutil.which("munged"), reason="needs root and Slurm"
)

CONFIGURATION = """ClusterName=test
SlurmctldHost=node0(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
MpiDefault=none
NodeName=node1 NodeAddr=127.0.0.1 Port={ports[1]} CPUs={cpus} RealMemory=2000
NodeName=node2 NodeAddr=127.0.0.1 Port={ports[2]} CPUs={cpus} RealMemory=2000
PartitionName=all Nodes=ALL Default=YES
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.env = (
            os.environ
            | NO_GPU
            | {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": f"{RIGCHECK.parent}:{os.environ['PATH']}"}
        )
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(folder=folder, ports=[free_port() for _ in range(3)], cpus=os.cpu_count())
        )
        (folder / "hosts").write_text("127.0.0.1 localhost node0 node1 node2\n")
        (folder / "key").write_bytes(os.urandom(64))
        (folder / "key").chmod(0o600)
        self.daemon(
            "node0",
            "munged",
            "-F",
            "-f",
            *(
                f"--{name}={folder}/{file}"
                for name, file in (
                    ("socket", "munge.socket"),
                    ("key-file", "key"),
                    ("pid-file", "munge.pid"),
                    ("seed-file", "seed"),
                )
            ),
        )
        wait_until((folder / "munge.socket").exists)
        self.daemon("node0", "slurmctld", "-D")
        self.nodes = {name: self.daemon(name, "slurmd", "-D", "-N", name) for name in ("node1", "node2")}
        wait_until(lambda: self.ask("sinfo", "-h", "-o", "%t %D") == "idle 2")

    def daemon(self, host, *command):
        """Under a host name of its own."""
        prelude = f'hostname {host} && mount --bind {self.folder}/hosts /etc/hosts && exec "$@"'
        with open(self.folder / f"{command[0]}-{host}.out", "w") as log:
            process = self.stack.enter_context(
                subprocess.Popen(
                    ["unshare", "-um", "sh", "-c", prelude, "sh", *command], env=self.env, stdout=log, stderr=log
                )
            )
        self.stack.callback(process.terminate)
        return process

    def ask(self, *command):
        return subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True, check=False, timeout=60
        ).stdout.strip()

    def submit(self, out, *arguments):
        job = self.ask(
            "sbatch", "--parsable", "--nodes=2", "--mem=1000", f"--output={out}.txt", SCRIPT, out, *arguments
        )
        self.stack.callback(self.ask, "scancel", job)
        journals = [self.folder / out / node / "journal.jsonl" for node in self.nodes]
        wait_until(
            lambda: all(journal.exists() and journal.read_text().count('"progress"') >= 2 for journal in journals)
        )
        return job

    def worker_on(self, node):
        namespace = os.readlink(f"/proc/{self.nodes[node].pid}/ns/uts")
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (
                    os.readlink(process / "ns/uts") == namespace
                    and (process / "comm").read_text() == "rigcheck-memory\n"
                ):
                    return int(process.name)
        return None

    def reports(self, job, out):
        wait_until(lambda: not self.ask("squeue", "-h", "-j", job))
        return [json.loads((self.folder / out / node / "report.json").read_text()) for node in self.nodes]


@alone
def test_the_faulty_node_is_singled_out_and_a_cancelled_job_still_reports():
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        os.chmod(name, 0o755)
        cluster = Cluster(Path(name), stack)
        job = cluster.submit("first", "--only", "memory", "--duration", "6s")
        injector.jump_to(cluster.worker_on("node2"), 0x1234000)
        reports = cluster.reports(job, "first")
        assert [report["verdict"] for report in reports] == ["pass", "fail"]
        assert reports[0]["stages"][0]["memory_bytes"] < 1000 * 2**20
        assert "1 of 2 hosts failed: node2" in (cluster.folder / "first.txt").read_text()

        job = cluster.submit("second", "--only", "memory", "--memory", "8M", "--duration", "1h")
        cluster.ask("scancel", job)  # the same SIGTERM as at the time limit
        assert all("SIGTERM" in report["shortfalls"][0] for report in cluster.reports(job, "second"))
