"""The benchmark's counts, which do not depend on the machine. Its timing is left to it."""

from motewise_tools.bench import node, node_battery


def test_the_heap_goal_holds_on_32_bit_micropython():
    heap, _, _ = node.on_ulab(node_battery.made_up_room(400))
    assert heap.met, heap.text


def test_the_sink_answers_for_nodes_whose_radios_mostly_sleep():
    always, saving = node_battery.compare(node_battery.made_up_room(960))
    assert always.wakes == [1, 1]
    assert all(1 / 60 <= share < 0.5 for share in saving.wakes)  # a batch is 60 samples
    assert max(always.error, saving.error) < 40  # four classes
