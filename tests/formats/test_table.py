import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.formats.cells import number, whole_number
from apps.formats.errors import FormatError
from apps.formats.table import DELIMITERS, NoHeader, Table
from apps.formats.text import decode

COLUMNS = {"node": ["node", "host name"], "gpus": ["gpus"], "spare": ["spare"]}
seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def table(text, **options):
    return Table(text, COLUMNS, required=[["node"], ["gpus"]], **options)


def nodes(text, **options):
    return [(row.required("node", str), row.required("gpus", whole_number)) for row in table(text, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "node,gpus\na,4\nb,8",
        "GPUs;Host_Name\n4;a\n8,0;b\n",
        "node\tnote\tgpus\na\t\t4\nb\tx, y\t8\n",
        "node|gpus|\na|4|\nb|8|\n",
        "| node | gpus |\n|---|---|\n| a | 4 |\n| b | 8 |\n",
        'sep=,\nOur fleet, in May\n\n "node" , "gpus"\n"a" , "4"\n,\n# c,2\n\nb,8,,\n',
        "# node,gpus\na,4\nb,8\n",
        "# node, gpus\ngpus,node\n4,a\n8,b\n",
        "node,gpus\na,4\nnode,gpus\nb,8\n",
        "host name,node,gpus,note\nx,a,4\ny,b,8,new\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_reads_the_same_however_it_was_saved(text, encoding):
    assert nodes(decode(text.replace("\n", "\r\n").encode(encoding))) == [("a", 4), ("b", 8)]


def test_rows_know_their_line_past_comments_and_cells_of_several_lines():
    fleet = table('Fleet\nnode,gpus,note\n\na,4,"one\n# two"\n# c,4,gone\n# a remark\nb,4,\n')
    assert [row.line for row in fleet] == [4, 8]
    assert fleet.commented_lines == {6}


def test_an_absent_column_reads_as_empty():
    [row] = fleet = table("node,gpus\na,4")
    assert "spare" not in fleet.positions
    assert row.get("spare") == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node,GPUs\na,four", "line 2, column 'GPUs': 'four' is not a number"),
        ("node,gpus\na,4.5", "'4.5' is not a whole number"),
        ("node,gpus\na,-4", "'-4' is negative"),
        ("node,gpus\na,1.024", "could be 1024 or 1 and a fraction"),
        ("node,gpus\n,4", "line 2, column 'node': the cell is empty"),
        ("node,gpus\na,1,024", "line 2: the row has 3 cells, but the header on line 1 has 2"),
        ("node|gpus|note\na|4", "line 2: the row has 2 cells"),
        ('node,gpus\n"a,4\nb,4', "line 2: a quote is not closed"),
        ("node,gpus,GPUs\na,4,8", "line 1: two columns are headed 'GPUs'"),
        ("Fleet\nnode,cards\na,4", "line 2: the header has no column for gpus"),
        ("node,gpus\n" + "a" * 200_000, "line 2: the line is longer"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_place_and_the_cause(text, message):
    with pytest.raises(FormatError, match=message):
        nodes(text)


def test_other_formats_are_told_apart_from_broken_tables():
    with pytest.raises(NoHeader):
        table("BlockName=a Nodes=n[1-4]")
    with pytest.raises(FormatError) as refusal:
        table("node,cards")
    assert not isinstance(refusal.value, NoHeader)


def test_free_text_may_hold_pipes_and_quotes():
    text = 'node|note|gpus\na|"x|y||4\nb|"|8'
    assert nodes(text, free_text=["note"]) == [("a", 4), ("b", 8)]


def test_a_stray_pipe_is_refused_where_either_of_two_columns_could_hold_it():
    with pytest.raises(FormatError, match="line 2: the row has 5 cells"):
        nodes("node|note|gpus|why\na|x|2|4|y", free_text=["note", "why"])


@pytest.mark.parametrize("cell", ["1234567.5", "1234567,5", "1,234,567.5", "1.234.567,50", "1 234 567,5"])
def test_numbers_take_either_decimal_mark(cell):
    assert number(cell) == 1234567.5


@seeded
@given(
    st.lists(st.tuples(st.text('ab ,;\t|"#\n').map("n{}n".format), st.integers(0, 10**9)), max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_is_read_back(rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("node", "gpus"), *rows])
    assert nodes(decode(text.getvalue().encode())) == rows


@seeded
@given(st.sampled_from(DELIMITERS), st.text('a14.,;\t|"#\n -'))
def test_any_text_is_read_or_refused_in_one_line(delimiter, body):
    try:
        outcome = repr(nodes(f"node{delimiter}gpus\n{body}"))
    except FormatError as refusal:
        outcome = str(refusal)
    assert outcome.startswith(("[", "line "))
    assert "\n" not in outcome
