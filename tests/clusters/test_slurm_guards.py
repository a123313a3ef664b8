"""What the Slurm backend refuses before it asks a cluster anything."""

import os
from dataclasses import replace

import pytest

from apps.backends.base import BackendUnavailable, JobRequest, LaunchRef
from apps.backends.slurm import SlurmBackend, commands
from apps.backends.slurm.record import AttemptRecord
from apps.errors import Invalid

JOB = JobRequest(shares_node=False, recovery="restart", has_command=True, image="", profile=None, secrets=())
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root handles another user's files")


def backend(folder, user=""):
    return SlurmBackend(manages=True, pool="console", user=user, folder=folder)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"recovery": "replace"}, "recovery"),
        ({"shares_node": True}, "gpus"),
        ({"image": "trainer:1"}, "image"),
        ({"secrets": ("token",)}, "secrets"),
    ],
)
def test_a_job_that_slurm_cannot_run_is_refused(tmp_path, changes, field):
    with pytest.raises(Invalid) as refusal:
        backend(tmp_path).check_job(replace(JOB, **changes))
    assert refusal.value.field == field


@pytest.mark.parametrize(
    "options",
    [{"uid": "0"}, {"account": "a\n#SBATCH -N2"}, {"qos": 3}, {"time": "soon"}, {"partition": "other"}],
)
def test_a_profile_takes_only_plain_known_options(tmp_path, options):
    good = {"account": "research", "partition": "console", "time": "7-0"}
    backend(tmp_path).check_profile(good)
    with pytest.raises(Invalid, match=next(iter(options))):
        backend(tmp_path).check_profile(good | options)


@as_root
def test_jobs_do_not_run_as_root_by_default(tmp_path):
    backend(tmp_path, "nobody").check_job(JOB)
    with pytest.raises(Invalid, match="RACKCONSOLE_SLURM_USER"):
        backend(tmp_path).check_job(JOB)


@as_root
def test_root_does_not_work_in_a_folder_that_jobs_can_rearrange(tmp_path):
    tmp_path.chmod(0o777)
    with pytest.raises(Invalid, match="nobody can write to"):
        backend(tmp_path / "slurm", "nobody").check_job(JOB)


@pytest.mark.parametrize("plant", ["symlink", "pipe", pytest.param("hard link", marks=as_root)])
def test_only_the_jobs_own_plain_files_are_read(tmp_path, plant):
    record, private = AttemptRecord(tmp_path, 1, 1), tmp_path / "private"
    private.write_text("0 ended\n")
    record.out.mkdir(parents=True)
    if plant == "hard link":
        os.chown(record.out, 65534, 65534)
    make = {"symlink": os.symlink, "hard link": os.link, "pipe": lambda _, path: os.mkfifo(path)}[plant]
    for name in "0.log", "0.exit":
        make(private, record.out / name)

    assert backend(tmp_path).logs(LaunchRef(1, 1, 1, 0, "a1"), 0, 100).text == ""
    assert record.exits() == {}


@pytest.mark.parametrize(
    "script", [None, "echo '<html>'", "echo 'Unable to contact slurm controller'; exit 1"]
)
def test_missing_or_broken_commands_conclude_nothing(tmp_path, monkeypatch, script):
    monkeypatch.setenv("PATH", str(tmp_path))
    for program in ("scontrol", "squeue") if script else ():
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / program).chmod(0o755)

    with pytest.raises(BackendUnavailable):
        backend(tmp_path).survey()
    with pytest.raises(BackendUnavailable):
        backend(tmp_path).sweep([])


@pytest.mark.parametrize(
    ("said", "is_refusal"),
    [
        ("slurm_update error: Connection reset by peer", False),
        ("Unexpected message received for job 88", False),
        ("Job has already finished for job 87", True),
    ],
)
def test_a_controller_that_goes_away_during_a_command_has_refused_nothing(said, is_refusal):
    with pytest.raises(BackendUnavailable, match=said) as trouble:
        commands.run("sh", "-c", 'echo "$0" >&2; exit 1', said)
    assert isinstance(trouble.value, commands.CommandFailed) == is_refusal
