"""The run's folder: what another user can do to it, and what happens when its disk fills or goes."""

import json
import os
import resource
import subprocess

import pytest
from conftest import BAD_INPUT, INCONCLUSIVE, PASS, needs_root, rigcheck

MEMORY = ["--only", "memory", "--memory", "16M"]


def plant_link(link, target):
    link.symlink_to(target)
    os.lchown(link, 65534, 65534)


@pytest.fixture
def own_disk(tmp_path):
    """Gives a prefix under which tmp_path is a file system of the given size, for that command alone."""
    if subprocess.run(["unshare", "-m", "true"], check=False).returncode:
        pytest.skip("cannot mount")
    return lambda size, then=":": [
        *["unshare", "-m", "sh", "-c"],
        f'mount -t tmpfs -o size={size} none "$0" || exit; ({then}) & exec "$@"',
        tmp_path,
    ]


def test_ones_own_links_are_followed(start, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "near").symlink_to("real/../real")
    (tmp_path / "far").symlink_to(tmp_path / "near")
    start(*MEMORY, "--duration", "100ms", out=tmp_path / "far/a/b").ends(PASS)
    assert (tmp_path / "real/a/b/report.html").exists()


def test_a_path_that_leads_to_no_folder_is_refused(start, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "file").touch()
    start(*MEMORY, out=tmp_path / "loop").ends(BAD_INPUT, "Too many levels")
    start(*MEMORY, out=tmp_path / "file/below").ends(BAD_INPUT, "Not a directory")


@needs_root
def test_root_does_not_follow_another_users_link(start, tmp_path):
    (tmp_path / "victim").mkdir()
    plant_link(tmp_path / "planted", "victim")
    (tmp_path / "mine").symlink_to("planted")
    for out in ("planted", "mine/below"):
        start(*MEMORY, out=tmp_path / out).ends(BAD_INPUT, "belongs to another user")
    assert not os.listdir(tmp_path / "victim")


@needs_root
@pytest.mark.parametrize("swapped", ["folder", "scratch"])
def test_nor_one_that_is_planted_during_the_run(start, tmp_path, swapped):
    stages = [{"duration": "2s", "workloads": {"cpu": {"kernels": "hash", "workers": 1}}}]
    stages.append({"duration": "100ms", "workloads": {"loader": {"workers": 1, "batch_size": 2, "sample_list": "1M"}}})
    (tmp_path / "profile.yaml").write_text(json.dumps({"stages": stages}))
    job = start(tmp_path / "profile.yaml").under_load()
    (scratch,) = job.out.glob("scratch-*")
    victim = tmp_path / "victim"
    for name in (scratch.name, "unfinished"):
        (victim / name).mkdir(parents=True)
        (victim / name / "precious").touch()
    before = sorted(victim.rglob("*"))
    place = job.out if swapped == "folder" else scratch
    place.rename(tmp_path / "moved")
    plant_link(place, victim)
    job.ends(INCONCLUSIVE)
    assert sorted(victim.rglob("*")) == before


def test_a_profile_can_name_no_command_and_no_file_to_write(start, tmp_path):
    name = "../../$(touch owned) `touch owned`"
    profile = tmp_path / "..$(touch owned).yaml"
    profile.write_text(json.dumps({"stages": [{"name": name, "duration": "100ms", "workloads": {"cpu": {}}}]}))
    assert rigcheck("run", profile, cwd=tmp_path).returncode == PASS
    (run,) = (tmp_path / "rigcheck-runs").iterdir()
    assert {file.parent for file in tmp_path.rglob("*") if file.is_file() and file != profile} == {run}


def test_a_journal_that_cannot_grow(start):
    job = start(*MEMORY, "--duration", "1m").under_load()
    size = (job.out / "journal.jsonl").stat().st_size
    resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (size, size))
    job.ends(INCONCLUSIVE, "cannot write the journal")


@needs_root
def test_a_full_disk(start, own_disk):
    start(*MEMORY, "--duration", "1m", prefix=own_disk("64k")).ends(INCONCLUSIVE, "No space left on device")
    start("--only", "loader", prefix=own_disk("2m")).ends(INCONCLUSIVE, "No space left on device")


@needs_root
@pytest.mark.parametrize("how", ['umount -l "$0"', 'rm -r "$0"/run-0'])
def test_a_vanished_disk(start, own_disk, how):
    prefix = own_disk("64m", f'until grep -qs progress "$0"/run-0/journal.jsonl; do sleep 0.1; done; {how}')
    start(*MEMORY, "--duration", "4s", prefix=prefix).ends(INCONCLUSIVE, "was moved, deleted or unmounted")
