"""Text whose columns are set apart by spaces."""

import pytest

PS = """\
USER         PID %CPU   RSS TTY      START   TIME COMMAND
root           1  0.0 11000 ?        Dec24   0:03 /sbin/init splash
root          22  0.5     0 ?        Dec24   0:00 sleep 100
ann         3001  2.5  4000 pts/0    10:00   0:00 sleep 5
"""
DF = """\
Filesystem     1K-blocks  Used Available Use% Mounted on
/dev/vda            9000  1000      8000  12% /
tmpfs               3000     0      3000   0% /dev/shm
/dev/vdb            6000  5000      1000  84% /media/My Disk
"""
LS = """\
total 24
-rw-r--r-- 1 ann ann  100 Dec 25 20:50 a.txt
-rw-r--r-- 1 ann ann 2000 Dec 25 20:51 b, c.txt
lrwxrwxrwx 1 ann ann    6 Dec  5 09:00 d -> a.txt
"""


def test_surplus_words_join_the_last_column(read):
    table = read(PS, "-c RSS,COMMAND")
    commands = {"/sbin/init splash": 1, "sleep 100": 1, "sleep 5": 1}
    assert (table.columns, table.warnings) == ({"RSS": 5000, "COMMAND": commands}, [])


def test_the_header_of_ps_is_found_without_a_name(read):
    assert read(PS).columns["PID"] == 1008


def test_the_last_name_may_have_two_words(read):
    table = read(DF, "-c Used -c 'Mounted on'")
    assert table.columns == {
        "Used": 2000,
        "Mounted on": {"/": 1, "/dev/shm": 1, "/media/My Disk": 1},
    }


def test_the_total_above_a_listing_is_passed_over(read):
    table = read(LS, "-c 5")
    assert (table.columns, table.warnings) == ({"5": 702}, [])
    assert "d -> a.txt" in read(LS, "-c 9").columns["9"]


@pytest.mark.parametrize(
    "text",
    ["  10 a.txt\n  20 b c.txt\n  30 total\n", " 10  1  50 a\n 20  2  60 b\n 30  3 110 total\n"],
)
def test_the_total_of_wc_is_skipped(read, text):
    table = read(text, "-c 1")
    assert (table.columns, table.warnings) == ({"1": 15}, ["total-row"])


@pytest.mark.parametrize("width", [4, 7])
@pytest.mark.parametrize(
    "labels",
    [
        ("New York", "Oslo"),
        ("New York", "Los Angeles"),
        ("404 Not Found", "200 OK"),
        ("a;b", "c;d"),
        ("a  b", "c\td"),
        ("#a", "total"),
    ],
)
def test_all_that_follows_a_count_is_its_label(read, width, labels):
    counts = dict(zip(labels, (3, 1), strict=True))
    text = "".join(f"{count:{width}} {label}\n" for label, count in counts.items())
    table = read(text, "-w 1 -c 2 -m categorical")
    assert (table.columns, table.warnings) == ({"2": counts}, [])


def test_a_listing_may_mix_times_and_years(read):
    table = read(LS.replace("20:51", " 2023").replace("09:00", " 2021"), "-c 5")
    assert (table.columns, table.warnings) == ({"5": 702}, [])


def test_the_count_of_blank_lines_is_missing(read):
    table = read("      2 \n      3 12\n      1 16\n", "-w 1 -c 2")
    assert (table.columns, table.missing) == ({"2": 13}, {"2": 2})


@pytest.mark.parametrize(
    ("text", "columns"),
    [("   1\n  23\n", {"1": 12}), ("   1 a 2.5\n  23 a 3.5\n", {"1": 12, "2": {"a": 2}, "3": 3})],
)
def test_padded_numbers_are_not_mistaken_for_counts(read, text, columns):
    table = read(text)
    assert (table.columns, table.warnings) == (columns, [])


@pytest.mark.parametrize("title", ["", "The staff\n\n"])
def test_wide_gaps_let_any_column_hold_spaces(read, title):
    table = read(title + "full name   age\n---------   ---\nAnn B Lee   31\nBo          5\n")
    assert table.columns == {"full name": {"Ann B Lee": 1, "Bo": 1}, "age": 18}


@pytest.mark.parametrize(
    "text",
    ["   a  b\n0  1  2\n1  3  4\n", '"a" "b"\n"1" 1 2\n"2" 3 4\n', '"a","b"\n"1",1,2\n"2",3,4\n'],
)
def test_row_names_with_no_heading_shift_nothing(read, text):
    assert read(text).columns == {"a": 2, "b": 3}


def test_too_few_names_are_refused(refusal):
    assert "line 1 has 2 names for 3 columns" in refusal("a b\n1 2 3\n4 5 6\n")


@pytest.mark.parametrize("labels", [("New York", "Los Angeles"), ("Route 66", "Route 1")])
def test_labels_with_spaces_stay_one_column(read, labels):
    assert read("\n".join(["city", *labels])).columns == {"city": dict.fromkeys(labels, 1)}


def test_a_drawn_table_is_read(read):
    text = "+---+---+\n| k | v |\n+---+---+\n| a | 1 |\n| b | 2 |\n+---+---+\n"
    table = read(text, "-c v")
    assert (table.columns, table.warnings) == ({"v": 1.5}, [])
