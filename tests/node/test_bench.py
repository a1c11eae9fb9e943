"""The benchmark's counts, which do not depend on the machine. Its timing is left to it."""

import numpy as np

from motewise_tools.bench import node, node_battery


def test_the_heap_goal_holds_on_32_bit_micropython():
    heap, _, _ = node.on_ulab(node_battery.made_up_room(400))
    assert heap.met, heap.text


def test_the_sink_holds_the_last_mass_until_a_change_or_a_batch():
    masses = np.array([[0.9, 0.1, 0.0]] * 3 + [[0.1, 0.9, 0.0]] * 70)
    rows = node_battery.last_sent_rows(masses)
    assert rows.tolist() == [0] * 3 + [3] * 60 + [63] * 10
