from rackconsole.cli.terminal import table


def test_a_table_lines_up_wide_letters_and_leaves_text_as_text():
    rows = [["007", "1e3", "机架"], [" [b]x", 5, "\x1b[2J\n"], ["机架", "", ""]]
    assert table(["NAME", ">N", "WHY"], rows) == [
        "NAME     N  WHY",
        "007    1e3  机架",
        " [b]x    5  \\x1b[2J\\n",
        "机架",
    ]
