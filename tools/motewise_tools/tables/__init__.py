"""The one table reader. `read_table` and `Table` load pandas only when they are asked for."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from motewise_tools.tables.reader import Table, read_table

__all__ = ["Table", "read_table"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from motewise_tools.tables import reader

    return getattr(reader, name)
