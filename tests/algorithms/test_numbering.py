"""The projection's numbering of nodes, against a dict."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kgraph.algorithms.numbering import Numbering

NUMBERS = np.arange(40)


@given(st.lists(st.tuples(st.booleans(), st.lists(st.sampled_from(NUMBERS.tolist())))))
def test_a_number_keeps_its_node_in_whatever_order_numbers_come_and_go(changes):
    numbering, nodes, alive = Numbering(), {}, set()
    for is_added, numbers in changes:
        if is_added:
            for number, node in zip(
                numbers, numbering.add(np.array(numbers, np.int64)).tolist(), strict=True
            ):
                assert nodes.setdefault(number, node) == node
            alive.update(numbers)
        else:
            numbering.remove(np.array(numbers, np.int64))
            alive.difference_update(numbers)
        assert sorted(numbering.numbers[numbering.living()].tolist()) == sorted(alive)
    if nodes:
        found, known = numbering.find(NUMBERS)
        assert dict(zip(NUMBERS[known].tolist(), found[known].tolist(), strict=True)) == nodes
