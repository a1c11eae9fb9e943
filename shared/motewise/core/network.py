"""The forward pass, for every back end and for training. docs/classifier.md explains it.

`x` holds the readings, with 0 in each gap, and `known` holds 1 for a reading and 0 for a gap.
A vector always stands left of a number, and nothing is selected by mask, as ulab requires.
Work is done in place where it can be, because every new array is garbage on a board.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any as Array

VOTE_WEIGHT = 0.7
VOTE_FLOOR = 0.01  # no class is ruled out by the radial units alone


def softmax(ops: "Array", scores: "Array", top: "Array") -> "Array":
    """Overwrites `scores`, whose largest is `top`."""
    scores -= top
    shares = ops.exp(scores)
    shares *= 1 / ops.total(shares)
    return shares


class Network:
    """Loading or training sets the parts; each stage needs only those of the stages before it."""

    lows: "Array"
    highs: "Array"
    slopes: "Array"
    base: "Array"
    radial: "Array"
    fill: "Array"
    refine: "Array"
    vote: "Array"
    hidden: "Array"
    output: "Array"
    value: "Array"
    spread: "Array"
    minima: "Array"
    spans: "Array"
    sharpness: "Array"  # a factor for each number of readings present, as is the next
    spread_factors: "Array"
    strangeness_limit: float
    channel_count: int
    class_count: int

    def __init__(self, ops: "Array") -> None:
        self.ops = ops

    def squash(self, x: "Array", known: "Array") -> "Array":
        """Put each channel on a common scale, by a broken line that is flat beyond its ends."""
        ops = self.ops
        lows = ops.like(self.lows, x)
        ramps = ops.at_most(ops.at_least(lows, x), ops.like(self.highs, x))
        ramps -= lows
        ramps *= ops.like(self.slopes, x)
        z = ops.fold(ramps)
        z += ops.like(self.base, x)
        z *= known
        return z

    def respond(self, z: "Array", known: "Array") -> tuple:
        """Each radial unit's share of the row, and the log density at the nearest unit."""
        ops = self.ops
        densities = self.radial(ops.join((z * z, z, known)))
        nearest = ops.top(densities)
        return softmax(ops, densities, nearest), nearest

    def complete(self, z: "Array", known: "Array", shares: "Array") -> "Array":
        """The row with its gaps filled, followed by `known`."""
        guess = self.fill(shares)
        errors = z - guess
        errors *= known
        guess += self.refine(errors)
        row = z - guess
        row *= known
        row += guess
        return self.ops.join((row, known))

    def score(self, z: "Array", known: "Array", count: "Array", shares: "Array") -> "Array":
        """Each class's score: that of the completed row, plus the radial units' own vote."""
        ops = self.ops
        scores = self.output(ops.at_least(self.hidden(self.complete(z, known, shares)), 0.0))
        votes = ops.log(ops.at_least(self.vote(shares), VOTE_FLOOR))
        # The units treat channels as independent, which misleads least when few are left.
        votes *= VOTE_WEIGHT * (1 - count / self.channel_count) ** 0.5
        scores += votes
        return scores

    @staticmethod
    def strangeness(nearest: "Array", count: "Array") -> "Array":
        return -nearest / (count + 1) ** 0.5

    def run(self, x: "Array", known: "Array", count: "Array") -> tuple:
        """The mass on each class, given `count` readings, and the radial units' shares."""
        ops = self.ops
        z = self.squash(x, known)
        shares, nearest = self.respond(z, known)
        scores = self.score(z, known, count, shares)
        scores *= ops.pick(self.sharpness, count)
        mass = softmax(ops, scores, ops.top(scores))
        if self.class_count > 1:
            mass -= ops.bottom(mass)  # what all classes have in common is ignorance
        excess = self.strangeness(nearest, count) - self.strangeness_limit
        mass *= (count > 0) / (1 + (excess > 0) * excess * excess)
        return mass, shares

    def estimate(self, shares: "Array", count: "Array") -> tuple:
        """Each channel's value and spread, in its own units."""
        ops = self.ops
        spans = ops.like(self.spans, shares)
        values = ops.at_most(ops.at_least(self.value(shares), 0.0), 1.0)
        values *= spans
        values += ops.like(self.minima, shares)
        spreads = self.spread(shares)
        spreads *= spans
        spreads *= ops.pick(self.spread_factors, count)
        return values, spreads
