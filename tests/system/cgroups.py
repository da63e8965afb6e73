"""Control groups of either version, below the caller's own."""

import contextlib
import os
from pathlib import Path

from conftest import wait_until


class Group:
    def __init__(self, folder):
        self.folder = folder
        self.prefix = ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', folder]

    def set(self, values):
        """Writes whichever of the files this version has."""
        name = next(name for name in values if (self.folder / name).exists())
        (self.folder / name).write_text(values[name])

    def limit_memory(self, size):
        self.set({"memory.max": size, "memory.limit_in_bytes": size})

    def limit_cpus(self, cpus):
        self.set({"cpu.max": f"{cpus * 1e5:.0f}", "cpu.cfs_quota_us": f"{cpus * 1e5:.0f}"})

    def limit_processes(self, count):
        self.set({"pids.max": str(count)})


def own_folder(controller):
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        folder = Path("/sys/fs/cgroup", controllers, path.lstrip("/"))
        delegated = folder / "cgroup.subtree_control"
        offered = delegated.read_text().split() if delegated.exists() else controllers.split(",")
        if controller in offered and os.access(folder / "cgroup.procs", os.W_OK) and os.access(folder, os.W_OK):
            return folder
    return None


@contextlib.contextmanager
def made(controller, name):
    """Gives a new group, or None where none can be made."""
    if not (parent := own_folder(controller)):
        yield None
        return
    (parent / name).mkdir()
    try:
        yield Group(parent / name)
    finally:
        wait_until(lambda: not (parent / name / "cgroup.procs").read_text())
        (parent / name).rmdir()
