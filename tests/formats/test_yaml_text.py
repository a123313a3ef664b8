import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from apps.formats.errors import FormatError
from apps.formats.yaml_text import MAX_VALUES, Reader
from tests.formats.test_fleet import seeded


def read_documents(text, **options):
    reader = Reader(text, **options)
    return [reader.value(start) for start in reader.members()]


def test_numbers_dates_and_keys_stay_as_written():
    assert read_documents("1: 1.10\non: 2025-01-01\nb: 'no'\nc: no\n---\n") == [
        {"1": "1.10", "on": "2025-01-01", "b": "no", "c": False},
        None,
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: &a [x, x]\nb: [*a, *a]", "line 2: YAML aliases are not supported"),
        ("\n" + "[" * 101, "line 2: the file is nested too deeply"),
        ("a: 1\nb: 2\na: 3", "line 3: 'a' is given twice"),
        ("a: !!python/name:os.getcwd", "line 1: the YAML tag .* is not supported"),
        ("[a]: b", "line 1: a key must be plain text"),
        ("a: b\n\tc: d", "line 2: this is not valid YAML"),
        ("[" + "," * MAX_VALUES, "more than 5,000,000 values"),
    ],
    ids=["alias", "depth", "repeated key", "tag", "list as key", "tab", "size"],
)
def test_what_cannot_be_read_safely_is_refused(text, message):
    with pytest.raises(FormatError, match=message):
        read_documents(text)


words = st.text("no01~ :#-'\né", max_size=4)
values = st.recursive(
    st.none() | st.booleans() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)


@seeded
@given(st.lists(values, max_size=2), st.booleans())
def test_whatever_pyyaml_writes_is_read_back(documents, is_flow):
    assert read_documents(yaml.safe_dump_all(documents, default_flow_style=is_flow)) == documents


def test_a_missing_dash_is_suggested_only_for_files_that_list_things():
    with pytest.raises(FormatError, match="twice; is a `-`"):
        read_documents("a: 1\na: 2")
    with pytest.raises(FormatError, match=r"twice$"):
        read_documents("a: 1\na: 2", verbatim=True)


def test_a_merge_key_is_refused_but_a_quoted_one_is_text():
    with pytest.raises(FormatError, match=r"line 2: .*merge keys"):
        read_documents("spec:\n  <<: {unschedulable: true}")
    assert read_documents("'<<': a") == [{"<<": "a"}]
