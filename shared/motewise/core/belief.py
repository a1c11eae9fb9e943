"""Belief functions.

A mass is a dict from a subset of the classes to the mass on it. A subset is a bit set: class `i`
is `1 << i`, and 0 is the empty set, which holds conflict. Only subsets with mass are listed, so
many classes cost nothing by themselves. `classes` is always their number.
"""

import math

from motewise.core.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Mass = dict[int, float]

MAX_SUBSETS = 1 << 16  # in one result; unions of singletons can reach 2**classes
_MAX_CAUTIOUS_SUBSETS = 1 << 11  # its work grows with the square
_LEAST_IGNORANCE = 1e-9


def everything(classes: int) -> int:
    return (1 << classes) - 1


def members(subset: int, classes: int) -> "list[int]":
    return [i for i in range(classes) if subset >> i & 1]


def from_list(values: "Sequence[float]") -> "Mass":
    """The mass that `Model.infer` gives as a list: each class, then ignorance."""
    mass = {1 << i: value for i, value in enumerate(values[:-1]) if value > 0}
    _add(mass, everything(len(values) - 1), values[-1])
    return mass


def belief(mass: "Mass", subset: int) -> float:
    return sum(value for focal, value in mass.items() if focal and not focal & ~subset)


def plausibility(mass: "Mass", subset: int) -> float:
    return sum(value for focal, value in mass.items() if focal & subset)


def pignistic(mass: "Mass", classes: int) -> "list[float]":
    """Probabilities, with each subset's mass shared equally. Total conflict gives equal ones."""
    shares = [0.0] * classes
    for focal, value in _normalised(mass, classes).items():
        inside = members(focal, classes)
        for i in inside:
            shares[i] += value / len(inside)
    return shares


def discount(mass: "Mass", reliability: float, classes: int) -> "Mass":
    if not 0 <= reliability <= 1:
        raise InputError("a reliability must be between 0 and 1, not %r" % reliability)
    out = {focal: value * reliability for focal, value in mass.items() if value * reliability > 0}
    _add(out, everything(classes), 1 - reliability)
    return out


def conjunctive(masses: "list[Mass]", classes: int) -> "Mass":
    """For independent, reliable sources. Their conflict stays on the empty set."""
    out = _agreement(masses, classes, False)
    conflict = 1 - sum(out.values())
    if conflict > 1e-12:  # less is rounding
        out[0] = conflict
    return out


def dempster(masses: "list[Mass]", classes: int) -> "Mass":
    """The conjunctive rule with conflict divided out. Total conflict gives total ignorance."""
    return _normalised(_agreement(masses, classes, True), classes)


def yager(masses: "list[Mass]", classes: int) -> "Mass":
    """The conjunctive rule with conflict turned into ignorance."""
    out = conjunctive(masses, classes)
    _add(out, everything(classes), out.pop(0, 0.0))
    return out


def disjunctive(masses: "list[Mass]", classes: int) -> "Mass":
    """For sources of which at least one is reliable."""
    out = {0 if masses else everything(classes): 1.0}
    for mass in masses:
        before, out = out, {}
        for a, x in before.items():
            for b, y in mass.items():
                _add(out, a | b, x * y)
            _limit(len(out), MAX_SUBSETS)
    return out


def cautious(masses: "list[Mass]", classes: int) -> "Mass":
    """Denoeux's rule, normalised, for sources that share evidence: a copy adds nothing.

    It is undefined for a source with no ignorance, which is therefore given a trace of it.
    """
    whole = everything(classes)
    sources = [_log_weights(discount(m, 1 - _LEAST_IGNORANCE, classes), whole) for m in masses]
    out = {whole: 1.0}
    # Weights above 1 come last, so that the partial results stay positive for longest.
    weights = {a: min(s.get(a, 0.0) for s in sources) for source in sources for a in source}
    for subset in sorted(weights, key=lambda a: weights[a]):
        weight = math.exp(weights[subset])
        out = _intersect(out, {subset: 1 - weight, whole: weight})
        size = max(map(abs, out.values()))
        out = {focal: value / size for focal, value in out.items()}
    return _normalised(out, classes)


def credal(masses: "list[Mass]", classes: int, threshold: float = 0.1) -> "Mass":
    """The rule of Zhang et al., Eq. 17-21: conflict between close classes goes to their union.

    Sources that favour one class are joined by Dempster's rule. Classes whose groups believe in
    them within `threshold` of the strongest cannot be told apart. Other conflict is divided out.
    """
    whole = everything(classes)
    grouped: dict[int, list[Mass]] = {}
    for mass in masses:
        favourite = max(range(classes), key=lambda i: mass.get(1 << i, 0.0))
        grouped.setdefault(1 << favourite, []).append(mass)
    groups = {single: dempster(group, classes) for single, group in grouped.items()}
    strongest = max((g.get(single, 0.0) for single, g in groups.items()), default=0.0)
    close, rest = {}, 1.0
    for single, group in groups.items():
        support, ignorance = group.get(single, 0.0), group.get(whole, 0.0)
        if strongest - support < threshold:
            close[single] = (support, ignorance)
        else:
            rest *= ignorance
    out = _agreement(list(groups.values()), classes, False)
    for union, value in _unions(close).items():
        if union & (union - 1):
            _add(out, union, value * rest)
    return _normalised(out, classes)


RULES: "dict[str, Callable[..., Mass]]" = {
    "dempster": dempster,
    "conjunctive": conjunctive,
    "disjunctive": disjunctive,
    "yager": yager,
    "cautious": cautious,
    "credal": credal,
}


def _add(mass: "Mass", subset: int, value: float) -> None:
    if value:
        mass[subset] = mass.get(subset, 0.0) + value


def _limit(count: int, limit: int) -> None:
    if count > limit:
        raise InputError("this rule would need over %d subsets here; choose another" % limit)


def _normalised(mass: "Mass", classes: int) -> "Mass":
    kept = {focal: value for focal, value in mass.items() if focal and value > 0}
    total = sum(kept.values())
    return {f: value / total for f, value in kept.items()} if kept else {everything(classes): 1.0}


def _intersect(left: "Mass", right: "Mass") -> "Mass":
    out: Mass = {}
    for a, x in left.items():
        for b, y in right.items():
            if a & b:
                _add(out, a & b, x * y)
        _limit(len(out), MAX_SUBSETS)
    return out


def _agreement(masses: "list[Mass]", classes: int, rescale: bool) -> "Mass":
    """The conjunctive rule without the empty set; `rescale` keeps long products from vanishing."""
    whole = everything(classes)
    subsets: set[int] = set()
    for mass in masses:
        subsets.update(mass)
    if classes > 1 and all(not f & (f - 1) or f == whole for f in subsets):
        return _agreement_on_singles(masses, classes, rescale)
    out = {whole: 1.0}
    for mass in masses:
        out = _intersect(out, mass)
        if rescale and out:
            out = _normalised(out, classes)
    return out


def _agreement_on_singles(masses: "list[Mass]", classes: int, rescale: bool) -> "Mass":
    """With mass only on single classes and on all, plausibilities simply multiply."""
    whole = everything(classes)
    singles = [1 << i for i in range(classes)]
    products, ignorance = dict.fromkeys(singles, 1.0), 1.0
    for mass in masses:
        get = mass.get
        doubt = get(whole, 0.0)
        ignorance *= doubt
        for single in singles:
            products[single] *= get(single, 0.0) + doubt
        if rescale and ignorance < 1e-20:
            size = max(products.values()) or 1.0
            products, ignorance = {s: p / size for s, p in products.items()}, ignorance / size
    out = {single: p - ignorance for single, p in products.items() if p > ignorance}
    _add(out, whole, ignorance)
    return out


def _log_weights(mass: "Mass", whole: int) -> "Mass":
    """The canonical decomposition, which lives on the intersections of the focal sets."""
    subsets = {whole}
    for focal in mass:
        subsets |= {focal & other for other in subsets}
        _limit(len(subsets), _MAX_CAUTIOUS_SUBSETS)
    weights: Mass = {}
    for subset in sorted(subsets - {0, whole}, reverse=True):  # supersets first
        commonality = sum(v for focal, v in mass.items() if focal & subset == subset)
        above = sum(w for other, w in weights.items() if other & subset == subset)
        weights[subset] = math.log(mass[whole] / commonality) - above
    return weights


def _unions(groups: "dict[int, tuple[float, float]]") -> "Mass":
    """For each union of classes: their groups' support times the other groups' ignorance.

    Past 1,024 unions only the heaviest are followed, which always include the heaviest of all.
    """
    out = {0: 1.0}
    for single, (support, ignorance) in groups.items():
        before, out = out, {}
        for union, value in before.items():
            _add(out, union | single, value * support)
            _add(out, union, value * ignorance)
        if len(out) > 1024:
            out = dict(sorted(out.items(), key=lambda item: -item[1])[:1024])
    return out
