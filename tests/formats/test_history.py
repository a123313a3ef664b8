import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.formats.errors import FormatError
from apps.formats.history import reading as history_module
from apps.formats.history.past_jobs import PastJob, Skip
from apps.formats.history.reading import read_history

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)

MARCH_S = 1_740_787_200
SACCT = """\
JobID|JobName|Submit|Start|End|Elapsed|Timelimit|NNodes|AllocTRES|State|SegmentSize
10|"a|b|2025-03-01T00:00:00|2025-03-01T00:01:00|2025-03-02T01:01:00|1-01:00:00|2-00:00:00|32||COMPLETED|16
10.batch|batch|2025-03-01T00:01:00|2025-03-01T00:01:00|2025-03-02T01:01:00|1-01:00:00||1||COMPLETED|
11_1|sweep|2025-03-01T00:00:10|2025-03-01T00:00:10|Unknown|10:00|UNLIMITED|1|gres/gpu:b200=2,gres/gpu=2|RUNNING|0
11_1.0|python|2025-03-01T00:00:10|2025-03-01T00:00:10|Unknown|00:10:00||1||RUNNING|
11_[2-9%1]|sweep|2025-03-01T00:00:10|Unknown|Unknown|00:00:00|UNLIMITED|1||PENDING|0
12+0|het|2025-03-01T00:00:20|2025-03-01T00:00:20|2025-03-01T00:00:50|00:00:30|Partition_Limit|1.50K||FAILED|0
13|gone|2025-03-01T00:00:30|None|2025-03-01T00:00:40|00:00:00|01:00:00|4||CANCELLED by 1000|0
"""
CSV = "id,submit,nodes,run_time,limit,movable\na,0,4,600,3600,yes\nb,90,18,7200,,\n"


def read(text, **options):
    return read_history(text.encode(), **options)


def sacct_json(wrap=lambda number: number, **changes):
    times = {"submission": MARCH_S, "start": MARCH_S + 5, "end": MARCH_S + 65, "elapsed": 60, "limit": 2}
    allocated = [
        {"type": "node", "name": "", "count": 8},
        {"type": "gres", "name": "gpu:b200", "count": 32},
        {"type": "gres", "name": "gpumem", "count": 9000},
    ]
    job = {
        "job_id": 7,
        "time": {key: wrap(value) for key, value in times.items()} | changes,
        "tres": {"allocated": allocated},
        "state": {"current": ["COMPLETED"]},
        "segment_size": 4,
    }
    return json.dumps({"jobs": [job], "errors": []})


@pytest.mark.parametrize("ending", ["\n", "|\n"], ids=["-P", "-p"])
def test_sacct_gives_jobs_and_counts_the_other_rows(ending):
    history = read(SACCT.replace("\n", ending))
    assert history.jobs == [
        PastJob("10", MARCH_S, 90_000, 32, start_s=MARCH_S + 60, limit_s=172_800, slice_nodes=16),
        PastJob("11_1", MARCH_S + 10, 600, 1, 2, start_s=MARCH_S + 10, is_unfinished=True),
        PastJob("12+0", MARCH_S + 20, 30, 1536, start_s=MARCH_S + 20),
    ]
    assert history.skipped == {Skip.STEP: 2, Skip.NEVER_RAN: 2}


def test_raw_limits_are_minutes_and_raw_run_times_seconds():
    [job] = read("JobID|Submit|ElapsedRaw|TimelimitRaw|AllocNodes\n1|0|90|90|2").jobs
    assert (job.run_s, job.limit_s, job.nodes) == (90, 5400, 2)


def test_a_requeue_is_another_run_but_an_overlapping_export_is_not():
    header = "JobID|Submit|Start|ElapsedRaw|NNodes|State\n"
    first = header + "1|0|5|60|2|REQUEUED\n1|65|70|30|2|RUNNING\n"
    second = header + "1|0|5|60|2|REQUEUED\n1|65|70|500|2|COMPLETED\n"
    history = read(first + second)
    assert [job.run_s for job in history.jobs] == [60, 500]
    assert history.skipped == {Skip.REPEATED: 2}


@pytest.mark.parametrize("wrap", [int, lambda number: {"set": True, "infinite": False, "number": number}])
def test_sacct_json_with_either_kind_of_number(wrap):
    assert read(sacct_json(wrap)).jobs == [
        PastJob("7", MARCH_S, 60, 8, 32, start_s=MARCH_S + 5, limit_s=120, slice_nodes=4)
    ]


@pytest.mark.parametrize("limit", [2**32 - 1, {"infinite": True, "number": 9}, {"set": False, "number": 9}])
def test_an_endless_or_unset_json_limit_is_no_limit(limit):
    assert read(sacct_json(limit=limit)).jobs[0].limit_s is None


@pytest.mark.parametrize(
    "data",
    [
        CSV.encode(),
        gzip.compress(CSV.encode("utf-16")),
        b"March\r\nJob ID;Submitted;Node count;Duration (min);Time limit;Movable\r\n"
        b"a;0;4;10,0;1:00:00;TRUE\r\n;;\r\nb;90;18;120;none\r\n",
    ],
    ids=["plain", "gzip", "spreadsheet"],
)
def test_a_csv_reads_the_same_however_it_was_saved(data):
    assert read_history(data).jobs == [
        PastJob("a", 0, 600, 4, limit_s=3600, movable=True),
        PastJob("b", 90, 7200, 18),
    ]


def test_a_missing_run_time_is_not_taken_for_a_job_that_never_ran():
    assert read("submit,nodes,run_time\n0,1,\n0,1,NaN").skipped == {Skip.NO_RUN_TIME: 2}


def test_start_and_end_stand_in_for_a_run_time():
    history = read("submit,gpus,start,end\n0,8,10,70\n0,8,10,\n0,8,,\n#0,8,1,2\n")
    assert history.jobs == [PastJob("line-2", 0, 60, gpus=8, start_s=10)]
    assert history.skipped == {Skip.NO_RUN_TIME: 1, Skip.NEVER_RAN: 1, Skip.COMMENTED: 1}


@pytest.mark.parametrize(
    ("first", "later", "day_first"),
    [
        ("01/03/2025", "02/03/2025", True),
        ("03/01/2025", "03/02/2025", False),
        ("01/03/2025", "13/03/2025", None),
        ("03/01/2025", "03/13/2025", None),
    ],
)
def test_the_order_of_day_and_month_is_given_or_shown_by_a_later_row(first, later, day_first):
    history = read(f"submit,nodes,run_time\n#1,1,1\n{first},1,60\n{later},1,60", day_first=day_first)
    assert history.jobs[0].submit_s == MARCH_S
    assert history.skipped == {Skip.COMMENTED: 1}


def test_guesses_at_units_and_unused_columns_are_told():
    assert read("submit,nodes,run_time,cpu_time\n0,1,60,2").remarks == [
        "Plain numbers under 'run_time' are read as seconds.",
        "Columns that are not used: 'cpu_time'.",
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("01/02/2024,1,60", "line 2, column 'submit': '01/02/2024' could have the day or the month first"),
        ("13/02/2024,1,60\n02/13/2024,1,60", "line 3.* day 2 of month 13"),
        ("2024-02-01,1,60\n5,1,60", "line 3.* is a number, but an earlier time is a date"),
        ("2024-02-01T00:00,1,60\n2024-02-01T00:00Z,1,60", "line 3.* is a date with a time zone, but"),
        ("45321.5,1,60\n45322,1,60", "line 2.* may be a date as a number"),
        ("20240201,1,60", "line 2.* may be a date as a number"),
        ("1.74E+09,1,60", "line 2.* is not a time"),
        ("0,,60", "line 2, column 'nodes': the job ran, but has no size"),
        (",1,60", "line 2, column 'submit': the job ran, but has no time"),
        ("0,1,1:30", "line 2, column 'run_time': '1:30' could be hours and minutes"),
    ],
)
def test_a_doubtful_row_is_refused_with_its_place(rows, message):
    with pytest.raises(FormatError, match=message):
        read(f"submit,nodes,run_time\n{rows}")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n", "empty"),
        (SACCT.split("\n", 1)[1].encode(), "without its header; run: sacct --allusers"),
        (b"JobID   Submit   NNodes\n-----   ------   ------\n", "run: sacct .*--parsable2"),
        (b"JobID|NNodes|Elapsed\n1|1|00:01:00", "line 1: the header has no column for submit"),
        (b"Submit|NNodes|Elapsed\n0|1|00:01:00", "without JobID"),
        (b"submit,nodes,start,end\n0,1,9,5", "line 2, column 'end': the job ends before it starts"),
        (SACCT[:-30].encode(), "line 8: the row has"),
        (gzip.compress(CSV.encode())[:-9], "damaged or cut short"),
        (b'{"jobs":\n[', "line 2: this is not valid JSON"),
        (b'{"nodes": []}', "no list of 'jobs'"),
        (b'{"jobs": [], "errors": ["no database"]}', "sacct reported errors"),
        (sacct_json(elapsed="long").encode(), "entry 1 of 'jobs': time.elapsed is"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_history_is_refused(data, message):
    with pytest.raises(FormatError, match=message):
        read_history(data)


def test_gzip_is_unpacked_only_up_to_the_limit(monkeypatch):
    monkeypatch.setattr(history_module, "MAX_FILE_BYTES", 2**20)
    never_reached = b"not gzip"
    with pytest.raises(FormatError, match="larger than 1 MiB"):
        read_history(gzip.compress(b"\n" * 2**22) + never_reached)


@seeded
@given(st.text('ab|",; #'), st.integers(1, 10**7), st.integers(1, 5000))
def test_no_job_name_changes_what_sacct_says(name, run_s, nodes):
    elapsed = f"{run_s // 86_400}-{run_s // 3600 % 24:02}:{run_s // 60 % 60:02}:{run_s % 60:02}"
    history = read(f"JobID|Submit|JobName|Elapsed|NNodes\n1|0|{name}|{elapsed}|{nodes}\n")
    assert history.jobs == [PastJob("1", 0, run_s, nodes)]


@seeded
@given(st.sampled_from([SACCT, CSV, sacct_json()]), st.integers(0, 800), st.text('0-9.|,:"[{\n', max_size=3))
def test_a_damaged_file_is_read_or_refused_in_one_line(text, place, damage):
    place %= len(text)
    try:
        jobs, refusal = read(text[:place] + damage + text[place + 1 :]).jobs, ""
    except FormatError as error:
        jobs, refusal = [], str(error)
    assert all(job.run_s > 0 for job in jobs)
    assert "\n" not in refusal


def test_job_ids_that_gained_a_point_are_not_dropped_as_steps():
    with pytest.raises(FormatError, match="line 1: every id has a point"):
        read_history(b"JobID|Submit|ElapsedRaw|NNodes\n11.0|2025-03-01T09:00:00|60.0|2.0\n")


@pytest.mark.parametrize("delimiter", ["|#", "||", "^", "~|~", "@@", "\x1f", "¦"])
@pytest.mark.parametrize("ends_lines", [False, True], ids=["-P", "-p"])
def test_sacct_reads_alike_with_any_delimiter(delimiter, ends_lines):
    lines = [line + "|" * ends_lines for line in SACCT.splitlines()]
    history = read("\n".join(["Jobs of March", *lines]).replace("|", delimiter))
    assert (history.jobs, history.skipped) == (read(SACCT).jobs, read(SACCT).skipped)


def test_a_research_trace_gives_its_nodes_and_its_limit():
    history = read(
        "job,gpu_num,node_num,submit_time,run_time,wall_time\n1,16.0,2.0,1700000000.0,900.0,7200.0\n"
    )
    assert history.jobs == [PastJob("1", 1_700_000_000, 900, nodes=2, gpus=16, limit_s=7200)]
    assert history.remarks == ["'wall_time' is read as the time limit, not as the time that a job ran."]
