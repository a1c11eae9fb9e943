import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from motewise.core.errors import InputError
from motewise_tools.offline.evaluation import evaluate
from motewise_tools.offline.examples import read_examples
from motewise_tools.offline.splits import choose_split, deal
from motewise_tools.tables.options import TableOptions


@pytest.fixture
def examples(tmp_path):
    def read(frame):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return read_examples(tmp_path / "table.csv", TableOptions(label="label"))

    return read


def tree():
    return DecisionTreeClassifier(random_state=0)


def drifting():
    """Readings that wander with no regard to the labels, which come in runs."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(2000, 4)).cumsum(axis=0), columns=list("abcd"))
    return frame.assign(label=np.arange(2000) // 100 % 2)


def test_ordered_rows_are_not_tested_on_their_neighbours(examples):
    rows = examples(drifting())
    assert choose_split(rows).kind == "time"
    assert evaluate(rows, choose_split(rows, "random"), tree, 5, 0).whole.error < 0.1
    assert evaluate(rows, choose_split(rows), tree, 5, 0).whole.error > 0.3


def test_the_split_follows_what_the_table_says_of_its_rows(examples, office):
    by_class = office.sort_values("label", kind="stable")
    assert choose_split(examples(by_class)).kind == "random"
    assert choose_split(examples(office.assign(time=range(120)))).kind == "time"
    split = choose_split(examples(office.assign(session=np.arange(120) // 30)))
    assert (split.kind, list(split.units)) == ("group", list(np.arange(120) // 30))
    with pytest.raises(InputError, match="--group"):
        choose_split(examples(office), "group")


def test_copies_of_a_row_share_a_fold_and_every_fold_has_every_class(examples, office):
    rows = examples(pd.concat([office, office.head(10)]))
    fold_of = deal(choose_split(rows).units, rows.truth, 5)
    assert list(fold_of[:10]) == list(fold_of[120:])
    assert (pd.crosstab(fold_of, rows.truth) >= 7).all(axis=None)


def test_figures_agree_with_scikit_learn(examples, office):
    rows = examples(office[["noise", "label"]])
    split = choose_split(rows)
    folds = PredefinedSplit(deal(split.units, rows.truth, 4))
    expected = cross_val_predict(tree(), rows.readings, rows.truth, cv=folds)
    result = evaluate(rows, split, tree, 4, 0)
    assert result.whole.error == np.mean(expected != rows.truth)
    assert result.whole.confusion.tolist() == confusion_matrix(rows.truth, expected).tolist()
    assert result.majority_error == pytest.approx(40 / 120)


def test_a_class_recorded_once_counts_as_errors_and_is_named(examples, office):
    frame = office.assign(session=np.arange(120) // 30)
    frame.loc[:9, "label"] = "alarm"
    rows = examples(frame)
    result = evaluate(rows, choose_split(rows), tree, 5, 0)
    assert (result.folds, result.unseen, result.whole.confusion[0, 0]) == (4, ["alarm"], 0)


@pytest.mark.parametrize("method", ["interval", "mean", "knn", "svr"])
def test_the_published_methods_can_be_chosen(motewise, office, tmp_path, method):
    office.to_csv(tmp_path / "office.csv", index=False)
    words = ["--label", "label", "--method", method, "--folds", 2, "--out", tmp_path / "r.html"]
    result = motewise("evaluate", tmp_path / "office.csv", *words)
    assert f"Method {method}" in result.stdout
    assert "matters most is co2" in result.stdout


def test_the_report_shows_in_a_browser_and_loads_nothing(motewise, office, tmp_path, monkeypatch):
    odd = "<b>$\\x$ & 有人</b>"
    office.replace({"busy": odd}).to_csv(tmp_path / "office.csv", index=False)
    monkeypatch.chdir(tmp_path)
    result = motewise("evaluate", "office.csv", "--label", "label", "--folds", 3)
    assert "matters most is co2" in result.stdout
    address, requests = (tmp_path / "office-report.html").as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 6
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        error, majority = page.locator("dd").all_inner_texts()[:2]
        assert float(error.rstrip("%")) < 10
        assert majority == "33.3%"
        assert page.locator("#classes td").all_inner_texts()[:2] == [odd, "40"]
        assert page.locator("#losses td").all_inner_texts()[-2:] == ["0.0%", "100.0%"]
    assert requests == [address]
