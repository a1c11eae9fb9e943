"""A damaged table is read, or is refused with a message."""

import pytest

from motewise_tools.tables import read_table
from motewise_tools.tables.options import TableOptions
from support.fuzzing import ODD_TEXT, fuzz, mutated

ODD_CELLS = [
    *ODD_TEXT,
    *(b"9999-12-31", b"0001-01-01", b"+25:00", b"24:00:60", b"Z", b"PM", b"total", b"e99", b"\n\n"),
    *("²".encode(), "٣".encode(), "\u2028".encode(), b"\x0c", b"time", b"label", b"\n@data\n"),
]
TABLES = {
    "wide": "time,temp,door,label\n2027-01-02T10:00:00+01:00,21.5,open,busy\n"
    "2027-01-02T10:00:30+01:00,,shut,empty\n2027-01-02T10:01:00+01:00,19,open,busy\n",
    "european": "Date;Time;CO;T;label;;\n13/03/2004;18.00.00;2,6;1.013,5;1;;\n"
    '13/03/2004;19.00.00;-2;"13,3";0;;\n14/03/2004;20.00.00;2,2;11,9;1;;\n',
    "long": "timestamp,node,field,value,label\n1798885470,a,temp,21.5,busy\n"
    "1798885470,b,co2,600,busy\n1798885500,a,temp,21,empty\n1798885500,b,co2,500,empty\n",
    "spaced": "# a log\nseconds  a   b  label\n0.5  1   20%  x\n1.0  2   30%  y\n1.5  3   40%  x\n",
    "arff": "@relation r\n@attribute a numeric\n@attribute 'b c' {x,y}\n@attribute label {p,q}\n"
    "@data\n1.5,x,p\n?,y,q\n{0 2,2 q}\n",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", TABLES)
def test_a_damaged_table(tmp_path, kind):
    path = tmp_path / ("table.arff" if kind == "arff" else "table.csv")

    def read(data):
        path.write_bytes(data)
        table = read_table(path, TableOptions(label="label"))
        assert len(table.labels) == len(table.readings) > table.row_of_input.max()

    read(TABLES[kind].encode())
    assert fuzz(read, lambda rng: mutated(TABLES[kind].encode(), rng, ODD_CELLS), 120) > 0
