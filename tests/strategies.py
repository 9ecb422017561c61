"""Lists of records for property tests."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays


def with_one_nan(value):
    """fixdata takes one NaN to be as good as another, while `same` compares their bits."""
    array = np.array(value)
    if array.dtype.kind in "fc":
        array[np.isnan(array)] = np.nan
    return array if isinstance(value, np.ndarray) else array[()]


DTYPES = st.sampled_from(["?", "u1", "i2", "u8", "f2", "f4", "f8", ">f4", "c8", "M8[s]"])
# Each draws a strategy, so that the records of one list are mostly alike.
NUMPY_KINDS = st.one_of(
    DTYPES.map(lambda dtype: arrays.from_dtype(np.dtype(dtype))),
    st.builds(arrays.arrays, DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=3)),
    DTYPES.map(lambda dtype: arrays.arrays(dtype, st.integers(0, 2))),
)
LEAF_KINDS = st.one_of(
    st.sampled_from(
        [
            st.booleans(),
            st.integers(-5, 5),
            st.integers(-(2**64), 2**64),
            st.floats(),
            st.floats(width=32),
            st.text(max_size=3),
            st.binary(max_size=3),
            st.none() | st.integers(0, 9),
            st.integers(0, 9) | st.floats(),
        ]
    ),
    NUMPY_KINDS.map(lambda kind: kind.map(with_one_nan)),
)
KINDS = st.recursive(
    LEAF_KINDS,
    lambda inner: st.one_of(
        inner.map(lambda item: st.lists(item, max_size=3)),
        st.tuples(inner, inner).map(lambda pair: st.tuples(*pair)),
        st.tuples(inner, inner).map(lambda pair: st.tuples(*pair).map(list)),
        st.dictionaries(st.sampled_from("abc"), inner).map(st.fixed_dictionaries),
        inner.map(lambda item: st.fixed_dictionaries({"a": item}, optional={"b": item})),
    ),
    max_leaves=4,
)
RECORDS = KINDS.flatmap(lambda kind: st.lists(kind, min_size=1, max_size=6))
