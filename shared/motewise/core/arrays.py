"""The few array operations that inference needs, from the best library at hand.

A back end is a module or object with these names. Its vectors know `+`, `-` and `*`, with the
vector on the left.

    vector(values)        a vector of floats
    table(values, width)  rows of `width` floats, to be combined with vectors of that length
    like(constant, x)     a vector or table, shaped to combine with x
    fold(table)           the sum of the rows
    layer(weights, inputs, scale, bias)   x -> scale * (W x) + bias; W is int16, row by row
    join(vectors), tolist(v), pick(v, index), total(v), top(v), bottom(v)
    exp(v), log(v)                        these may overwrite v
    at_least(a, b), at_most(a, b)         the larger or smaller of each pair
"""

import sys

if sys.implementation.name != "micropython":
    from motewise.core.arrays_numpy import Numpy

    BACKEND = "numpy"
    default: object = Numpy()
else:
    try:
        from motewise.core import arrays_ulab

        BACKEND, default = "ulab", arrays_ulab
    except ImportError:
        from motewise.core import arrays_plain

        BACKEND, default = "plain", arrays_plain
