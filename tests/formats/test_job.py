import json
import string
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.formats.errors import FormatError
from apps.formats.job.reading import FIELDS, read_job
from apps.formats.job.skypilot import FIELDS as TASK_FIELDS
from apps.formats.job.skypilot import NEEDED, fit_to_fleet
from apps.formats.job.spec import JobSpec

EXAMPLES = Path(__file__).parents[2] / "examples"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def read(text, **overrides):
    return read_job(text.encode(), overrides)


def test_a_file_can_give_every_field_of_a_job():
    assert {field.name for field in fields(JobSpec)} == FIELDS


def test_values_stay_as_they_were_written():
    env = {
        "A": "no",
        "B": "1:30",
        "C": "010",
        "D": "1.10",
        "E": "2025-01-02",
        "F": "0x1f",
        "g": "1e3",
        "on": "On",
    }
    text = "nodes: 1\nname: 007\nrun: true\nenv:\n" + "".join(f"  {name}: {it}\n" for name, it in env.items())

    assert read(text).fields == {"nodes": 1, "name": "007", "run": "true", "env": env}


@pytest.mark.parametrize("limit", ["5400", "90m", "1h30m", "1.5 h", "1:30:00", "01:30:00", "0-01:30:00"])
def test_a_time_limit_has_many_spellings(limit):
    assert read(f"nodes: 1\ntime_limit_s: {limit}").fields["time_limit_s"] == 5400


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        ("time_limit_s: 1:30", "hours and minutes, or minutes and seconds"),
        ("time_limit_s: 010", "octal"),
        ("time_limit_s: no", "not a duration"),
        ("retries: 1.5", "not a whole number"),
        ("movable: maybe", "neither true nor false"),
        ("Nodes: 3", "already given on line 1"),
        ("num_nodes: 3", "also sets the job's nodes"),
        ("env: {A: 1, A: 2}", "'A' is given twice"),
        ("env: {TOKEN: }", "'TOKEN' has no value"),
        ("env: [A=1]", "name: value"),
        ("slice_node: 2", "did you mean slice_nodes"),
        ("run: [python, train.py]", "must be text"),
        ("run: ! grep x", "quotes"),
        ("\trun: a", "a tab"),
        ("run:\xa0a: b: c", "no-break space"),
        pytest.param("secrets: [" + "a," * 200_000 + "]", "10,000 values", id="wide"),
        ("run: a: b", "not valid YAML"),
        ("name: a\x1b[2J", "control character"),
        ("--- {nodes: 2}", "one job"),
        ("env: {a: &a [x, x], b: &b [*a, *a], c: [*b, *b]}", "aliases"),
        pytest.param("env: " + "[" * 100_000, "nest", id="deep"),
        ("file_mounts: {/data: s3://bucket}", "--ignore file_mounts"),
        ("resources: {accelerators: 'GB200:0.5'}", "whole number"),
        ("resources: {accelerators: []}", "names no model"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(second_line, cause):
    with pytest.raises(FormatError, match=r"^line 2: ") as refusal:
        read(f"nodes: 2\n{second_line}\n")
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"# nothing\n", "empty"),
        (b"#" * 2**20, "512 KiB"),
        ("name: café".encode("cp1252"), "line 1.*UTF-8"),
        (b"```yaml\nnodes: 1\n```", "line 1: this is not valid YAML"),
    ],
    ids=["empty", "huge", "cp1252", "pasted"],
)
def test_a_file_that_holds_no_readable_job_is_refused(data, cause):
    with pytest.raises(FormatError, match=cause):
        read_job(data)


def test_flags_replace_the_size_and_single_variables():
    draft = read("nodes: 4\nenv: {A: 1, B: 2, TOKEN: null}", gpus=2, env={"B": "3", "TOKEN": "t"})

    assert draft.fields == {"gpus": 2, "env": {"A": "1", "B": "3", "TOKEN": "t"}}


def test_a_skypilot_task_is_translated_and_the_rest_is_named():
    draft = read_job(
        b"""num_nodes: 32
slice_nodes: 16
workdir: .
resources:
  infra: k8s
  use_spot: yes
  image_id: docker:org/Image:1.10
  job_recovery: {strategy: FAILOVER, max_restarts_on_errors: 3}
file_mounts: {/data: s3://bucket}
envs: {A: b}
""",
        ignored=["file_mounts"],
    )

    assert draft.fields == {
        "nodes": 32,
        "slice_nodes": 16,
        "workdir": str(Path.cwd()),
        "preemptible": True,
        "image": "org/Image:1.10",
        "retries": 3,
        "env": {"A": "b"},
    }
    assert [(line, note.split()[0]) for line, note in sorted(draft.notes)] == [
        (3, "workdir"),
        (5, "resources.infra"),
        (8, "resources.job_recovery.strategy"),
        (9, "file_mounts"),
    ]


def test_a_task_has_one_node_by_default():
    assert read("run: echo hi").fields == {"nodes": 1, "run": "echo hi"}


def test_a_secrets_value_is_neither_sent_nor_repeated():
    with pytest.raises(FormatError, match="by name") as refusal:
        read("secrets: {HF_TOKEN: hunter2}")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("nodes", "accelerators", "size", "gets_more"),
    [
        (2, "GB200:4", {"nodes": 2}, False),
        (1, "GB200", {"gpus": 1}, False),
        (1, "{gb200: 2}", {"gpus": 2}, False),
        (1, "{H100:8, GB200:4}", {"nodes": 1}, False),
        (2, "[H100:2, A100:2]", {"nodes": 2}, True),
    ],
)
def test_accelerators_count_for_each_node(nodes, accelerators, size, gets_more):
    draft = read(f"num_nodes: {nodes}\nresources:\n  accelerators: {accelerators}")
    fit_to_fleet(draft, {"": 4})

    assert draft.fields == size
    assert any("gets all 4" in note for _, note in draft.notes) == gets_more
    assert any("model is not checked" in note for _, note in draft.notes)


MIXED = {"H100": 8, "GB200": 4, "GB300": 4}


@pytest.mark.parametrize(
    ("accelerators", "flags", "fields"),
    [
        ("GB300:4", {}, {"gpu_type": "GB300", "nodes": 1}),
        ("h100:4", {}, {"gpu_type": "H100", "gpus": 4}),
        ("[A100:8, GB300:2, H100:8]", {}, {"gpu_type": "GB300", "gpus": 2}),
        ("{H100:8, GB200:4}", {}, {"gpu_type": "H100", "nodes": 1}),
        ("{H100:8, GB200:4}", {"gpu_type": "gb200"}, {"gpu_type": "gb200", "nodes": 1}),
        ("A100:2", {"gpu_type": "GB200"}, {"gpu_type": "GB200", "gpus": 2}),
        ("GB200:8", {"gpus": 8}, {"gpu_type": "GB200", "gpus": 8}),
    ],
)
def test_accelerators_pick_one_of_the_fleets_types(accelerators, flags, fields):
    draft = read(f"resources:\n  accelerators: {accelerators}", **flags)
    fit_to_fleet(draft, MIXED)

    assert (draft.fields, draft.notes) == (fields, [])


@pytest.mark.parametrize(
    ("rest", "fleet", "cause"),
    [
        ("H100:8", {"": 4}, "8 GPUs do not fit a node of 4"),
        ("[A100:8, L4:1]", {"": 4}, "do not agree"),
        ("GB200:8", MIXED, "8 GPUs do not fit a node of 4"),
        ("[A100:8, L4]", MIXED, "no GPU type 'A100' or 'L4'; the fleet has GB200, GB300, H100"),
        ("GB200:4\ngpu_type: GB300", MIXED, "which line 3 asks for"),
    ],
)
def test_accelerators_that_the_fleet_lacks_are_refused_by_line(rest, fleet, cause):
    with pytest.raises(FormatError, match=f"^line 2: .*{cause}"):
        fit_to_fleet(read(f"resources:\n  accelerators: {rest}"), fleet)


texts = st.text(f"{string.printable}é訓\xa0", max_size=20)
jobs = st.fixed_dictionaries(
    {"nodes": st.integers(1, 10**5)},
    optional={
        "run": texts,
        "priority": st.integers(-99, 99),
        "movable": st.booleans(),
        "time_limit_s": st.integers(1, 10**8),
        "env": st.dictionaries(st.sampled_from(["A", "a", "no", "null"]), texts),
    },
)


@seeded
@given(
    jobs,
    st.sampled_from([str.lower, str.upper, str.title, lambda key: key.replace("_", "-")]),
    st.sampled_from(["\n", "\r\n", "\r", "  \n\n", " # why\n"]),
    st.sampled_from(["", "---\n", "# title\n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]),
)
def test_a_job_reads_the_same_however_it_was_saved(job, spell, ending, opening, encoding):
    lines = [f"{spell(key)} :  {json.dumps(value, ensure_ascii=False)}{ending}" for key, value in job.items()]

    assert read_job("".join([opening, *lines]).encode(encoding)).fields == job


@seeded
@given(
    st.sampled_from(["job.yaml", "skypilot.yaml"]),
    st.lists(st.tuples(st.integers(0, 400), st.sampled_from([*":-[]{}&*!|>?#'\"\t\n%\0é", "<<: ", "---\n"]))),
)
def test_a_damaged_file_is_read_or_refused_in_one_line(example, insertions):
    text = (EXAMPLES / example).read_text()
    for position, junk in insertions:
        text = text[:position] + junk + text[position:]
    try:
        outcome = json.dumps(read(text).fields)
    except FormatError as error:
        outcome = str(error)
    assert outcome.isprintable()


def outcome_of(name, value):
    """Return the refusal's words, or else the lines that the draft's fields and notes came from."""
    try:
        draft = read(f"\n{name}: {json.dumps(value)}")
    except FormatError as refusal:
        return str(refusal)
    return {*draft.lines.values(), *(line for line, _ in draft.notes)}


@pytest.mark.parametrize("name", sorted(FIELDS | TASK_FIELDS))
def test_no_field_is_dropped_in_silence(name):
    values = [7, "seven", True, ["a"], [["a"]], {"a": "b"}, {"a": {"b": "c"}}]
    outcomes = [outcome_of(name, value) for value in values]

    assert all(it == {2} or str(it).startswith(f"line 2: {name}") for it in outcomes), outcomes
    assert ({2} in outcomes) == (name not in NEEDED)
