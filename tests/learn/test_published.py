import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

from motewise.core.errors import InputError
from motewise.learn import IntervalClassifier, elm
from motewise.learn.baselines import baseline
from motewise.learn.interval import interval_distances
from motewise_tools.bench.papers import accuracy, transformer
from motewise_tools.bench.papers.trials import read
from support.blobs import blobs, with_gaps


def test_the_distance_is_the_integral_of_equation_12():
    squared = quad(lambda t: (5 - (2 + t * 2)) ** 2, -0.5, 0.5)[0]
    found = interval_distances(np.array([[5.0]]), np.array([1.0]), np.array([3.0]))
    assert found == pytest.approx([squared**0.5])


def test_output_weights_follow_equation_10():
    x, _ = blobs(30, channels=3)
    machine = elm.regressor(10, 4.0, 0).fit(x[:, :2], x[:, 2])
    hidden = machine[0].transform(x[:, :2])
    expected = np.linalg.pinv(np.eye(10) / 4 + hidden.T @ hidden) @ hidden.T @ x[:, 2]
    np.testing.assert_allclose(machine[1].coef_, expected, rtol=1e-6)


def test_masses_by_hand():
    # Both intervals are points, so the distances from 1 are 1 and 3.
    model = IntervalClassifier(threshold=0, decay=0.5).fit([[0], [0], [4], [4]], list("aabb"))
    a, b = np.exp(-0.5), np.exp(-1.5)
    expected = {1: a * (1 - b), 2: b * (1 - a), 3: (1 - a) * (1 - b)}
    assert model.predict_belief([[1]]) == [
        pytest.approx({focal: value / (1 - a * b) for focal, value in expected.items()})
    ]


def test_a_gap_that_hides_the_class_gives_a_compound_class():
    y = np.arange(90) % 3
    x = np.array([[0, 0], [3, 0], [3, 3]])[y] + np.random.default_rng(0).uniform(-0.2, 0.2, (90, 2))
    model = IntervalClassifier(threshold=0.2, units=50).fit(x, y)
    sets = model.predict_set([[np.nan, 0], [np.nan, 3], [0, np.nan]])
    assert sets.astype(int).tolist() == [[1, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert IntervalClassifier(units=50).fit(x, y).threshold_ > 0


@pytest.mark.parametrize("name", ["mean", "knn", "svr"])
def test_baselines_classify_rows_with_gaps(name):
    x, y = blobs(300, channels=4, classes=3, gap=4)
    x = with_gaps(x, 0.1)
    assert baseline(name).fit(x[:200], y[:200]).score(x[200:], y[200:]) > 0.85


def test_the_benchmark_prints_published_and_measured_figures():
    results = {"iris": accuracy.measure("iris", *blobs(45, channels=4, classes=3, gap=30))}
    line = next(row for row in accuracy.table_2(results).splitlines() if row.startswith("iris 1"))
    assert "4.8/2.1" in line and line.endswith("0.0")
    assert "0.192/0.050" in accuracy.table_3(results)
    wins = next(goal for goal in accuracy.goals(results) if "beaten" in goal.text)
    assert "3 of 3" in wins.text and not wins.met


def test_the_benchmark_names_unfit_data(tmp_path):
    (tmp_path / "iris.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="`label` column"):
        read(tmp_path, "iris")
    gases = pd.DataFrame(np.eye(5), columns=transformer.GASES).assign(label="normal")
    gases.to_csv(tmp_path / "transformer.csv", index=False)
    with pytest.raises(InputError, match="60 rows of each"):
        transformer.read_gases(tmp_path)
