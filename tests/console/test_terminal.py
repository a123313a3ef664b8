import pytest

from apps.console.log_markup import log_markup
from apps.console.wording import duration, roughly
from apps.insight.terminal import plain, play


@pytest.mark.parametrize(
    ("log", "shown"),
    [
        pytest.param("a\r\n\tb\n", "a\n\tb", id="line ends and tabs"),
        pytest.param(" 1%|#  |\r50%|## |\rok", "ok%|## |", id="a redraw covers only what it writes"),
        pytest.param("loading\r\x1b[Kok\nlong\x1b[2K\rx\nabc\b\b\x1b[1K", "ok\nx\n  c", id="erasing"),
        pytest.param("a 1\nb 1\n\x1b[2Aa 2\nb 2\n", "a 2\nb 2", id="cursor up"),
        pytest.param(
            "\router 0\n\rinner 0\x1b[A\n\rinner 9\x1b[A\router 1", "outer 1\ninner 9", id="nested bars"
        ),
        pytest.param("a\nb\nc\x1b[F\x1b[Jd\x1b[4Ge", "a\nd  e", id="erasing below"),
        pytest.param("kept\n\x1b[2J\x1b[Hnew\x1b[9A\rN", "kept\nNew", id="clearing hides nothing"),
        pytest.param(
            "\x1b[?25l\x1b]8;;http://x\x1b\\a\x1b]0;title\x07\x1b(B\0b\x1b[3", "ab", id="other escapes"
        ),
        pytest.param("\x1b[999999999Cx\x1b[999999999B\ry", " " * 240 + "x" + "\n" * 49 + "y", id="far moves"),
    ],
)
def test_a_log_reads_as_on_a_terminal(log, shown):
    assert plain(play(log)) == shown


def test_a_cut_log_drops_the_escape_that_was_cut():
    assert plain(play("31mtorn\r\nwhole", is_cut=True)) == "whole"
    assert plain(play("one long line\n", is_cut=True)) == "one long line"


@pytest.mark.parametrize(
    ("codes", "classes"),
    [
        ("1;31", "ansi-red ansi-bold"),
        ("1;92;44;22", "ansi-green ansi-on-blue"),
        ("38;5;196;4", "ansi-red ansi-underline"),
        ("38;5;240", "ansi-grey"),
        ("38;2;0;1;200", "ansi-blue"),
        ("48:2::250:240:0", "ansi-on-yellow"),
    ],
)
def test_styles_become_classes_and_text_stays_text(codes, classes):
    html = log_markup(play(f"\x1b[{codes}m<b>\x1b[m&"))
    assert html == f'<span class="{classes}">&lt;b&gt;</span>&amp;'


def test_a_duration_is_rounded_and_never_cut_down():
    worded = {
        -1: "0 s",
        59.6: "1 min",
        97: "1 min 37 s",
        3599.6: "1 h",
        7190: "2 h",
        5400: "1 h 30 min",
        86_390: "1 d",
        100_000: "1 d 4 h",
    }
    assert {seconds: duration(seconds) for seconds in worded} == worded
    assert (roughly(97), roughly(710)) == ("1 min 37 s", "12 min")
