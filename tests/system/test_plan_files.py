"""Plans as spreadsheets, their users and NetBox really save them."""
import datetime
import zipfile

import openpyxl
import pytest

from lab import execute
from shapes import Cabling, write

HEADINGS = ["Source", "Source Port", "Destination", "Destination Port", "Note"]
ROWS = [["leaf1", port, f"gpu{port}", "mlx5_0", ""] for port in range(1, 7)]


@pytest.fixture
def expect(tmp_path):
    fabric = Cabling()
    leaf = fabric.switch("leaf1", 65)
    for number in range(1, 7):
        fabric.adapter(f"gpu{number} mlx5_0", leaf)
    write(tmp_path, {"now": fabric.text()})

    def run(content=None):
        if content is not None:
            write(tmp_path, {"plan": content})
        return execute("ibdoctor --json --load-cache now --expect plan", cwd=tmp_path)

    return run


def as_csv(rows, changes=()):
    rows = [[dict(changes).get((line, at), cell) for at, cell in enumerate(row)] for line, row in enumerate(rows, 1)]
    return "\n".join(",".join(map(str, row)) for row in rows)


def agreeing(run):
    return [(plan["agree"], plan["rows"]) for plan in run.ok().json["plans"]]


@pytest.mark.parametrize(
    "changes",
    [
        {(3, 4): '"spare', (6, 4): 'about 3"'},
        {(3, 0): '"leaf1', (4, 0): 'leaf1"'},
        {(3, 4): '"spare', (7, 0): '"leaf1"'},
        {(3, 2): '"gpu2'},
    ],
)
def test_a_stray_quote_is_refused_at_its_line(expect, changes):
    run = expect(as_csv([HEADINGS, *ROWS], changes))
    assert run.status == 3 and "line 3: a quote" in run.err


@pytest.mark.parametrize("note", ['3" long', '"two\nlines"', '"one, two\nthree, ""four"""'])
def test_quotes_that_swallow_nothing_are_text(expect, note):
    assert agreeing(expect(as_csv([HEADINGS, *ROWS], {(3, 4): note, (5, 4): note}))) == [(6, 6)]


@pytest.mark.parametrize("rest", ["\n" * 1_048_570, "\n,,,," * 1_048_570, ("\n" + "," * 16_383) * 600], ids=range(3))
def test_empty_rows_count_toward_no_limit(expect, rest):
    assert agreeing(expect(as_csv([HEADINGS, *ROWS]) + rest)) == [(6, 6)]


@pytest.mark.parametrize("date", ["1/1/2002", "2002-01-01", "01.01.2002", "1-Jan", "Jan-02", "37257", "17/01/02"])
def test_a_port_that_has_become_a_date_is_called_that(expect, date):
    run = expect(as_csv([HEADINGS, *ROWS], {(3, 1): date}))
    (finding,) = [each for each in run.json["findings"] if each["severity"] != "note"]
    assert finding["check"] == "plan-row" and "made a date" in finding["evidence"]


@pytest.mark.parametrize(
    "headings, row, other",
    [
        (
            "ID,Label,Termination A,Termination B,Device A,Device B,Rack A,Rack B,Status,Type,Length",
            "{0}0,C{0},ib{0},mlx5_0,leaf1,gpu{0},R1,R2,Connected,Active Optical Cabling (AOC),3",
            "9,,PSU1,Outlet 4,gpu1,pdu1,R2,R2,Connected,Power,1",
        ),
        (
            "ID,Label,Side A,Termination A,Side B,Termination B,Status,Type",
            "{0}0,C{0},gpu{0},mlx5_0,leaf1,Port {0},Planned,",
            "9,,leaf1,Port 9,gpu9,mlx5_0,Decommissioning,",
        ),
        (
            "side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name,type,status,label",
            "leaf1,dcim.interface,{0},gpu{0},dcim.interface,mlx5_0,dac-passive,connected,C{0}",
            "gpu1,dcim.interface,eno1,mgmt1,dcim.interface,Gi1/0/1,cat6a,connected,",
        ),
    ],
)
def test_netboxs_cables(expect, tmp_path, headings, row, other):
    plan = expect("\n".join([headings, *map(row.format, range(1, 7)), other])).ok().json["plans"][0]
    assert (plan["agree"], plan["without_cable"], plan["unclear"]) == (6, 1, 0)

    expect("\n".join([headings, *map(row.format, range(1, 8))]))
    assert "C7" in execute("ibdoctor --csv --load-cache now --expect plan", cwd=tmp_path).out


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.active.append(["Pod 7: cabling, as sent by the integrator"])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "old" else "visible"
        for row in rows:
            sheet.append(row)
    if "merged" in sheets:
        book["merged"].merge_cells("A2:A7")
    book.save(path)


@pytest.mark.parametrize(
    "sheets, expected",
    [
        ({"hosts": [["Title"], [], HEADINGS, *ROWS]}, [(6, 6)]),
        ({"one": [HEADINGS, *ROWS[:2]], "parts": [["AOC", 6]], "two": [HEADINGS, *ROWS[2:]]}, [(2, 2), (4, 4)]),
        ({"merged": [HEADINGS, *ROWS], "old": [HEADINGS, ["leaf1", 1, "gpu9", "mlx5_0"]]}, [(6, 6)]),
    ],
)
def test_each_visible_sheet_of_a_workbook_is_a_plan(expect, tmp_path, sheets, expected):
    workbook(tmp_path / "plan", **sheets)
    assert agreeing(expect()) == expected


def test_a_workbooks_findings_name_sheet_and_row(expect, tmp_path):
    workbook(tmp_path / "plan", hosts=[HEADINGS, [], ["leaf1", datetime.date(2002, 1, 1), "gpu1", "mlx5_0"], *ROWS[1:]])
    finding = expect().json["findings"][0]
    assert "made a date" in finding["evidence"]
    assert finding["facts"]["plan_lines"] == [{"file": "plan[hosts]", "line": 3}]


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for each, content in parts.items():
            archive.writestr(each, change(content) if each == name else content)


SHEET = "xl/worksheets/sheet2.xml"


@pytest.mark.parametrize(
    "damage, words",
    [
        (lambda path: path.write_bytes(path.read_bytes()[:2000]), "damaged"),
        (lambda path: rewrite(path, SHEET, lambda xml: xml[:-200]), "not XML"),
        (lambda path: rewrite(path, SHEET, lambda xml: xml + b" " * (257 << 20)), "256 MiB"),
        (lambda path: rewrite(path, SHEET, lambda xml: xml.replace(b'r="B2"', b'r="ZZZ2"')), "1000 columns"),
        (lambda path: workbook(path, a=[HEADINGS, *ROWS], b=[[*HEADINGS, "Source"], *ROWS]), "could both be"),
        (lambda path: workbook(path, a=ROWS), "no row has headings"),
    ],
    ids=["cut", "xml", "huge", "wide", "ambiguous", "headless"],
)
def test_a_workbook_that_cannot_be_read_says_why(expect, tmp_path, damage, words):
    workbook(tmp_path / "plan", hosts=[HEADINGS, *ROWS])
    damage(tmp_path / "plan")
    run = expect()
    assert run.status == 3 and words in run.err
