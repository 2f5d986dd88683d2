from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from countersign.workspace.values.key_encoding import number_key, text_key

numbers = st.builds(
    lambda digits, scale: Decimal(f"{digits}e-{scale}"),
    st.integers(-(10**38) + 1, 10**38 - 1) | st.integers(-200, 200),
    st.integers(0, 38) | st.integers(0, 2),
)


@given(numbers, numbers)
def test_number_keys_compare_as_their_numbers_do(first, second):
    assert (number_key(first) < number_key(second)) == (first < second)
    assert (number_key(first) == number_key(second)) == (first == second)


def test_long_texts_that_share_a_prefix_have_different_short_keys():
    first, second = text_key("ع" * 5000 + "a"), text_key("ع" * 5000 + "b")
    assert first != second
    assert len(first) == 128
