import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyds import MassFunction

from motewise.core import belief
from motewise.core.errors import InputError
from support.micropython import run_native

CLASSES, ALL = 4, 0b1111


def masses(subsets, doubtful=False):
    weights = st.dictionaries(subsets, st.integers(1, 20), min_size=1, max_size=5)
    if doubtful:
        weights = weights.map(lambda w: {ALL: 3} | w)
    return weights.map(lambda w: {focal: v / sum(w.values()) for focal, v in w.items()})


ANY, SINGLES = st.integers(1, ALL), st.sampled_from([1, 2, 4, 8, ALL])
SOURCES = st.one_of(st.lists(masses(kind), min_size=2, max_size=4) for kind in (ANY, SINGLES))


def peer(mass):
    return MassFunction({tuple(belief.members(f, CLASSES)): v for f, v in mass.items()})


def assert_same(ours, theirs, tolerance=1e-9):
    if isinstance(theirs, MassFunction):
        theirs = {sum(1 << i for i in focal): value for focal, value in theirs.items()}
    for focal in {*ours, *theirs}:
        assert ours.get(focal, 0) == pytest.approx(theirs.get(focal, 0), abs=tolerance)


@given(masses(ANY), ANY)
def test_measures_match_py_dempster_shafer(mass, subset):
    theirs, inside = peer(mass), belief.members(subset, CLASSES)
    assert belief.belief(mass, subset) == pytest.approx(theirs.bel(inside))
    assert belief.plausibility(mass, subset) == pytest.approx(theirs.pl(inside))
    expected = [theirs.pignistic()[(i,)] for i in range(CLASSES)]
    assert belief.pignistic(mass, CLASSES) == pytest.approx(expected)


@given(SOURCES)
def test_rules_match_py_dempster_shafer(sources):
    first, *rest = map(peer, sources)
    unnormalised = first.combine_conjunctive(rest, normalization=False)
    assert_same(belief.conjunctive(sources, CLASSES), unnormalised)
    assert_same(belief.dempster(sources, CLASSES), first.combine_conjunctive(rest) or {ALL: 1})
    assert_same(belief.disjunctive(sources, CLASSES), first.combine_disjunctive(rest))


@given(st.lists(masses(ANY, doubtful=True), min_size=2, max_size=2))
def test_cautious_matches_py_dempster_shafer(sources):
    # Its own rule refuses weights above 1, so the result is checked by its decomposition.
    first, second = (peer(mass).weight_function() for mass in sources)
    for subset, weight in peer(belief.cautious(sources, CLASSES)).weight_function().items():
        if 0 < len(subset) < CLASSES:
            assert weight == pytest.approx(min(first[subset], second[subset]), rel=1e-6)


@given(masses(ANY))
def test_cautious_ignores_copies(mass):
    assert_same(belief.cautious([mass] * 3, CLASSES), mass, 1e-5)


def test_yager_and_discounting_by_hand():
    assert_same(belief.yager([{1: 0.6, 3: 0.4}, {2: 0.5, 3: 0.5}], 2), {1: 0.3, 2: 0.2, 3: 0.5})
    assert_same(belief.discount({1: 0.5, 7: 0.5}, 0.8, 3), {1: 0.4, 7: 0.6})
    with pytest.raises(InputError, match="between 0 and 1"):
        belief.discount({1: 1.0}, 1.5, 3)


def test_credal_keeps_the_conflict_of_close_classes():
    # The first two join to 0.75. Then class 0 gets .75*.3*.8, class 1 .25*.7*.8,
    # class 2 .25*.3*.2, ignorance .25*.3*.8, and the close pair .75*.7*.8.
    sources = [{1: 0.5, 7: 0.5}, {1: 0.5, 7: 0.5}, {2: 0.7, 7: 0.3}, {4: 0.2, 7: 0.8}]
    expected = {1: 0.18, 2: 0.14, 4: 0.015, 7: 0.06, 3: 0.42}
    assert_same(
        belief.credal(sources, 3, threshold=0.1), {f: v / 0.815 for f, v in expected.items()}
    )
    assert_same(belief.credal(sources, 3, threshold=0.01), belief.dempster(sources, 3))


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("dempster", {7: 1}),
        ("conjunctive", {0: 1}),
        ("disjunctive", {3: 1}),
        ("yager", {7: 1}),
        ("cautious", {1: 0.5, 2: 0.5}),
        ("credal", {3: 1}),
    ],
)
def test_total_conflict(rule, expected):
    assert_same(belief.RULES[rule]([{1: 1.0}, {2: 1.0}], 3), expected, 1e-6)


@pytest.mark.parametrize("rule", belief.RULES)
@given(sources=SOURCES)
def test_every_rule_gives_a_mass(rule, sources):
    fused = belief.RULES[rule](sources, CLASSES)
    assert min(fused.values()) > 0
    assert sum(fused.values()) == pytest.approx(1)
    assert belief.RULES[rule]([], CLASSES) == {ALL: 1}


@pytest.mark.parametrize("rule", belief.RULES)
def test_32_classes_need_no_power_set(rule):
    sources = [{1 << i: 0.9, 2**32 - 1: 0.1} for i in range(32)]
    assert sum(belief.RULES[rule](sources, 32).values()) == pytest.approx(1)


def test_a_thousand_sources_do_not_underflow():
    sources = [{1: 0.9, 7: 0.1}, {2: 0.9, 7: 0.1}] * 500 + [{1: 0.5, 7: 0.5}]
    assert_same(belief.dempster(sources, 3), {1: 2 / 3, 2: 1 / 3})


def test_an_explosion_of_subsets_is_refused():
    with pytest.raises(InputError, match="choose another"):
        belief.disjunctive([belief.from_list([1 / 32] * 32 + [0])] * 8, 32)


def test_the_rules_run_on_micropython():
    sources = [{1: 0.6, 3: 0.1, 7: 0.3}, {2: 0.55, 7: 0.45}]
    script = f"""
from motewise.core import belief
for name in {list(belief.RULES)}:
    print(belief.pignistic(belief.RULES[name]({sources}, 3), 3)[0])
"""
    expected = [belief.pignistic(rule(sources, 3), 3)[0] for rule in belief.RULES.values()]
    assert [float(line) for line in run_native(script).split()] == pytest.approx(expected)
