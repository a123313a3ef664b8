import json

import pytest

from apps.formats.errors import FormatError
from apps.formats.job.reading import read_job


def read(text, **overrides):
    return read_job(text.encode(), overrides)


def notes_on(text, **overrides):
    return "\n".join(note for _, note in read(text, **overrides).notes)


def test_the_workdir_is_filled_in_from_variables_and_flags():
    draft = read("workdir: /$ROOT/${SIZE}b\nenvs: {ROOT: data, SIZE: }", env={"SIZE": "8"})

    assert draft.fields["workdir"] == "/data/8b"
    assert "unless its nodes have /data/8b" in draft.notes[0][1]


@pytest.mark.parametrize(
    ("workdir", "problem"), [("/a/${B:-b}", "no shell"), ("$(pwd)/a", "no shell"), ("$B", "is empty")]
)
def test_a_workdir_that_cannot_be_filled_in_is_refused(workdir, problem):
    with pytest.raises(FormatError, match=f"line 1: workdir: {problem}"):
        read(f"workdir: {workdir}\nenvs: {{B: ''}}")


@pytest.mark.parametrize("written", ["hf_Hunter2", "[hf_Hunter2]", "[a, Hunter2/x+y]", "\n  A: !Hunter2"])
def test_a_token_in_place_of_a_secrets_name_is_refused_and_not_repeated(written):
    with pytest.raises(FormatError) as refusal:
        read(f"secrets: {written}")
    assert "hunter2" not in str(refusal.value).lower()


def test_a_workdir_with_an_unknown_variable_is_refused_unless_a_flag_replaces_it():
    with pytest.raises(FormatError, match="line 1: workdir: 'HOME' is not in envs"):
        read("workdir: $HOME/code")
    assert read("workdir: $HOME/code", workdir="/code").fields["workdir"] == "/code"


@pytest.mark.parametrize(
    ("resources", "image"),
    [
        ("image_id: nvcr.io/nvidia/pytorch:25.01-py3", "nvcr.io/nvidia/pytorch:25.01-py3"),
        ("image_id: 'host:5000/a:1@sha256:ab', infra: k8s/prod", "host:5000/a:1@sha256:ab"),
        ("image_id: docker:ubuntu, infra: aws", "ubuntu"),
        ("image_id: {us-east-1: ami-0a1, docker: ubuntu}", "ubuntu"),
        ("image_id: {us-east-1: ami-0a1}", None),
        ("image_id: ami-0a1", None),
        ("image_id: skypilot:gpu-ubuntu-2004", None),
        ("image_id: projects/p/global/images/i", None),
        ("image_id: vendor:offer:sku:1", None),
        ("image_id: my-image, cloud: gcp", None),
    ],
)
def test_only_a_containers_image_is_taken(resources, image):
    text = f"resources: {{{resources}}}"

    assert read(text).fields.get("image") == image
    assert ("image_id is not used" in notes_on(text)) == (image is None)


@pytest.mark.parametrize(("written", "codes"), [("33", [33]), ("[0, 33, 34]", [33, 34])])
def test_exit_codes_are_one_or_a_list(written, codes):
    draft = read(f"resources: {{job_recovery: {{recover_on_exit_codes: {written}}}}}")

    assert (draft.fields["recover_on_exit_codes"], draft.notes) == (codes, [])


@pytest.mark.parametrize(
    "text",
    [
        "secrets: {HF_TOKEN: null}",
        "secrets: {HF_TOKEN: ''}",
        "secrets: ['secrets:workspace.HF_TOKEN']",
        "secrets: [HF_TOKEN]",
        "managed_secrets: [HF_TOKEN]",
        "secrets: {HF_TOKEN: }\nmanaged_secrets: [global.HF_TOKEN]",
    ],
)
def test_a_secret_with_no_value_is_asked_of_the_profile(text):
    assert read(text).fields == {"nodes": 1, "secrets": ["hf-token"]}
    assert "takes HF_TOKEN from hf-token" in notes_on(text)
    replaced = read(text, secrets=["team"])
    assert (replaced.fields["secrets"], replaced.notes) == (["team"], [])


@pytest.mark.parametrize("flags", [{}, {"secrets": ["team"]}])
@pytest.mark.parametrize("field", ["secrets", "managed_secrets"])
@pytest.mark.parametrize(
    "written", ["{A: , B: hunter2}", "{B:hunter2}", "[B=hunter2]", "B=hunter2", "[B: hunter2]", "[B hunter2]"]
)
def test_a_secrets_value_is_refused_and_not_repeated_however_it_is_written(written, field, flags):
    with pytest.raises(FormatError, match=f"--ignore {field}") as refusal:
        read(f"{field}: {written}", **flags)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("script", "remark"),
    [
        ("/opt/mpi/bin/mpirun -H $hosts a", "uses mpirun, but no ssh"),
        ("deepspeed --hostfile=hosts a.py", "uses --hostfile, but no ssh"),
        ("~/sky_templates/ray/start_cluster", "templates are not on the nodes"),
        ("cd ~/sky_workdir", "no such folder"),
        ("sky jobs launch a.yaml", "no SkyPilot API server"),
        ("conda activate a; uv sync", "uses conda and uv"),
        ("echo $SKYPILOT_JOB_RANK $SKYPILOT_NODE_RANK", "reads SKYPILOT_JOB_RANK, which"),
    ],
)
def test_a_script_that_leans_on_skypilot_is_named_with_its_line(script, remark):
    [(line, note)] = read(f"num_nodes: 2\nrun: {json.dumps(script)}").notes

    assert line == 2
    assert remark in note


@pytest.mark.parametrize(
    "text",
    [
        "run: mpirun -np 4 a",
        "num_nodes: 2\nrun: |\n  # not mpirun or conda\n  ls ~/.ssh",
        "num_nodes: 2\nrun: deepspeed --hostfile hosts --no_ssh a.py",
        "envs: {SKYPILOT_JOB_RANK: 0}\nrun: echo $SKYPILOT_JOB_RANK",
        "api_server_access: false\nfile_mounts: {}\nsecrets: [hf-token]",
    ],
)
def test_a_task_that_needs_nothing_more_gets_no_note(text):
    assert notes_on(text) == ""


def test_flags_decide_which_scripts_are_warned_of():
    assert "no ssh" in notes_on("run: mpirun a", nodes=2)
    assert notes_on("num_nodes: 2\nrun: mpirun a", run="true") == ""
    assert "until it is cancelled" in notes_on("setup: make")
