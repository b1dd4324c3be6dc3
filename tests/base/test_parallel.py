"""How a fit's members are shared out among threads."""

from hypothesis import example, given
from hypothesis import strategies as st

from ensembles.base.parallel import even_slices


@given(st.integers(1, 300), st.integers(1, 40), st.integers(1, 9))
@example(50, 10, 2)  # five full blocks would leave one thread idle for a third of the fit
def test_even_slices_cover_all_members_and_give_each_thread_as_many(n, largest, n_threads):
    blocks = [range(n)[some] for some in even_slices(n, largest, n_threads)]
    sizes = [len(block) for block in blocks]
    assert [member for block in blocks for member in block] == list(range(n))
    assert 1 <= min(sizes) <= max(sizes) <= min(largest, min(sizes) + 1)
    assert len(blocks) % n_threads == 0 or len(blocks) == n
