import pytest

from motewise_tools.tables import read_table
from motewise_tools.tables.options import TableOptions


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(content, wanted=None, exact_dates=True, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, TableOptions(**options), wanted=wanted, exact_dates=exact_dates)

    return read
