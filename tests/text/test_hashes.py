import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from spatialfocus.text.hashes import number_keys


@given(st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1)))
def test_keys_are_numbered_as_pandas_numbers_them(keys):
    keys = np.array(keys, np.int64)
    for ours, theirs in zip(number_keys(keys), pd.factorize(keys), strict=True):
        assert ours.tolist() == theirs.tolist()
