"""Weka's ARFF format."""

import re

import arff
import pandas as pd

from motewise.core.errors import InputError
from motewise_tools.tables.cells import Cells
from motewise_tools.tables.spelling import tidy

_START = re.compile(r"(?:\s*+%.*+)*+\s*@relation\s", re.IGNORECASE)
_DATA = re.compile(r"^[ \t]*@data\b.*", re.IGNORECASE | re.MULTILINE)
_ROW = re.compile(r"\s*[^%\s]")
# liac-arff has no date type, and would cut the fraction off an `integer`, which Weka keeps.
_DECLARATION = r"""(?im)^([ \t]*@attribute\s+(?:'[^'\n]*'|"[^"\n]*"|\S+)[ \t]+){}\b.*"""


def is_arff(text: str) -> bool:
    return bool(_START.match(text))


def read_arff(text: str) -> Cells:
    data = _DATA.search(text)
    if data is None:
        raise InputError("the ARFF file has no @data line")
    header, body = text[: data.start()].replace("\t", " "), text[data.end() :]
    header = re.sub(_DECLARATION.format("date"), r"\1string", header)
    header = re.sub(_DECLARATION.format("integer"), r"\1real", header)
    try:
        loaded = arff.loads(f"{header}@data{body}")
    except arff.ArffException as error:  # its own __str__ fails if it quotes a percent sign
        cause = str(error.message).replace("line %d", f"line {error.line}")
        raise InputError(f"not valid ARFF: {cause[:200]}") from None
    except (ValueError, IndexError) as error:
        raise InputError(f"not valid ARFF: {error}") from None
    kinds = {tidy(name): kind for name, kind in loaded["attributes"]}
    first = header.count("\n") + 1
    lines = [n for n, line in enumerate(body.split("\n"), first) if _ROW.match(line)]
    frame = pd.DataFrame(loaded["data"], index=lines, columns=list(kinds))
    return Cells(frame, ".", frozenset(n for n, kind in kinds.items() if isinstance(kind, list)))
