"""The paper's figures."""

from typing import NamedTuple


class Cell(NamedTuple):
    """Per cent of rows: the errors of three baselines and the method, and its imprecision."""

    mean: float
    knn: float
    svr: float
    error: float
    imprecision: float


# By data set, then by the number of values removed from each test row.
TABLE_2 = {
    "breast": {
        3: Cell(4.79, 4.86, 4.71, 4.52, 3.18),
        5: Cell(8.23, 8.38, 5.96, 4.90, 3.31),
        7: Cell(14.75, 14.29, 12.45, 10.42, 5.59),
    },
    "iris": {
        1: Cell(23.96, 5.65, 5.13, 4.77, 2.09),
        2: Cell(43.67, 13.72, 8.07, 8.12, 6.52),
        3: Cell(65.49, 21.06, 12.89, 12.92, 9.23),
    },
    "seeds": {
        2: Cell(21.05, 12.38, 9.26, 9.47, 4.13),
        4: Cell(28.39, 13.62, 10.83, 9.65, 4.86),
        6: Cell(40.93, 27.34, 18.37, 17.02, 12.53),
    },
    "wine": {
        3: Cell(31.26, 27.18, 26.51, 26.17, 1.64),
        6: Cell(33.98, 27.93, 27.14, 26.83, 1.58),
        9: Cell(38.02, 30.36, 28.33, 27.25, 3.67),
    },
    "segment": {
        3: Cell(12.71, 10.46, 9.52, 6.89, 1.37),
        7: Cell(15.83, 12.38, 10.07, 7.16, 3.25),
        11: Cell(20.23, 17.35, 12.06, 10.35, 3.76),
    },
    "satimage": {
        7: Cell(41.28, 40.70, 33.62, 29.63, 12.81),
        9: Cell(44.75, 42.36, 36.59, 30.87, 18.24),
        19: Cell(52.96, 51.22, 47.67, 36.92, 22.75),
    },
}

# Seconds to train and to test: SVR imputation, then the method.
TABLE_3 = {
    "breast": (3.8371, 0.9353, 0.9761, 0.2572),
    "iris": (1.0639, 0.2108, 0.1924, 0.0497),
    "seeds": (2.4271, 0.5141, 0.4212, 0.1644),
    "wine": (2.1533, 0.5279, 0.3125, 0.1398),
    "segment": (753.2, 1.0422, 2.32, 0.5461),
    "satimage": (2157.3, 2.1823, 15.79, 0.5633),
}

# Of 90 test rows with C2H6 missing, 2 were wrong and 8 imprecise.
TRANSFORMER = (100 * 2 / 90, 100 * 8 / 90)
