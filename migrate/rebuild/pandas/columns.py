"""Recipes for pandas' extension arrays, and the checks on every column's values."""

from typing import Any

import numpy as np

from fixdata.core.limits import check_key
from fixdata.formats.pickles.values import Global, Placeholder
from fixdata.migrate.rebuild import optional
from fixdata.migrate.rebuild.context import RebuildContext, UnsupportedError, expect
from fixdata.migrate.rebuild.numpy.arrays import Array, array_of, object_array
from fixdata.migrate.rebuild.optional import class_of, from_state, pandas, spellings, unsupported
from fixdata.migrate.rebuild.pandas.offsets import period_dtype
from fixdata.migrate.rebuild.pandas.scalars import with_na
from fixdata.migrate.rebuild.pandas.zones import zone_of

_MASKED = {"b": "BooleanArray", "i": "IntegerArray", "u": "IntegerArray", "f": "FloatingArray"}


def _array_classes(modules: str, classes: str) -> list[str]:
    inner = " ".join(f"pandas.core.arrays.{module}" for module in modules.split())
    return spellings(f"pandas pandas.arrays {inner}", classes)


def plain_array(context: RebuildContext, values: Any) -> Array:
    """A checked numpy array in this machine's byte order, the only one that pandas works with."""
    if optional.is_array_subclass(values) and class_of(values.args[0]) == "FrozenNDArray":
        values = array_of(context, *values.state[-4:])
    if isinstance(values, Placeholder):
        raise unsupported(values)
    expect(isinstance(values, np.ndarray), "its values are not an array")
    if values.dtype.kind not in "biufcmMOS":
        raise UnsupportedError(f"its values of dtype {values.dtype}")
    context.spend(values.nbytes)
    return np.asarray(values, values.dtype.newbyteorder("="))


def object_column(context: RebuildContext, objects: Array) -> Array:
    """One column of objects, with NA in place and one type for its Python 2 strings."""
    items = objects.tolist()
    if Global in set(map(type, items)):
        items = list(map(with_na, items))
    return object_array(context.strings.settle(items))


def array_in(holder: Any) -> Any:
    """The numpy or extension array of a Series or a flat index."""
    return holder.to_numpy() if isinstance(holder.dtype, np.dtype) else holder.array


def column_of(context: RebuildContext, values: Any) -> Any:
    """A numpy or extension array of one dimension."""
    pd = pandas()
    if isinstance(values, pd.Index):
        context.spend(8 * len(values))
        values = array_in(values)
    if isinstance(values, pd.api.extensions.ExtensionArray):
        context.spend(values.nbytes)
    else:
        values = plain_array(context, values)
    expect(values.ndim == 1, "its values do not have one dimension")
    return object_column(context, values) if values.dtype == object else values


def index_over(values: Any, name: Any = None) -> Any:
    """An index of exactly this dtype: left alone, pandas infers one from objects."""
    check_key(name)
    for label in values.tolist() if values.dtype == object else ():
        if type(label) is tuple:
            check_key(label)
    return pandas().Index(values, dtype=values.dtype, name=name, tupleize_cols=False)


def index_of(context: RebuildContext, values: Any) -> Any:
    if not isinstance(values, pandas().Index):
        return index_over(column_of(context, values))
    # Its users may hash or copy it. A range costs nothing until then.
    context.spend(8 * len(values))
    return values


def codes_into(codes: Array, count: int) -> Array:
    expect(codes.ndim == 1 and codes.dtype.kind in "iu", "its codes are not integers")
    expect(not codes.size or -1 <= codes.min() <= codes.max() < count, "a code is out of range")
    return codes


def times(moments: Array, zone: Any) -> Any:
    """A DatetimeArray or TimedeltaArray, from UTC values of one dimension."""
    expect(moments.dtype.kind in "mM", "its values are not times")
    made = pandas().array(moments, copy=False)
    return made if zone is None else made.tz_localize("UTC").tz_convert(zone)


def periods(ordinals: Array, dtype: Any) -> Any:
    expect(ordinals.dtype.kind == "i", "its periods are not integers")
    return pandas().arrays.PeriodArray(ordinals.astype("i8"), dtype=dtype)


def masked(data: Array, mask: Array) -> Any:
    expect(data.dtype.kind in _MASKED and data.ndim == 1, "its values are not a column of numbers")
    expect(mask.dtype == bool and mask.shape == data.shape, "its mask does not fit its values")
    return getattr(pandas().arrays, _MASKED[data.dtype.kind])(data, mask)


def string_dtype(storage: str, missing_is_nan: bool) -> Any:
    expect(storage in ("python", "pyarrow"), "its storage is unknown")
    if not missing_is_nan:
        return pandas().StringDtype(storage)
    try:
        return pandas().StringDtype(storage, na_value=np.nan)
    except TypeError:  # pandas 2.2 has this dtype under another name
        return pandas().StringDtype("pyarrow_numpy")


def attributes_of(context: RebuildContext, array: Placeholder) -> dict[str, Any]:
    """The state of an array or dtype, in any of its layouts, by names without underscores."""
    state = {} if array.state is None else array.state
    if type(state) is tuple and len(state) == 1:
        state = state[0]
    if type(state) is tuple:
        dtype, data, *rest = state
        if isinstance(dtype, np.ndarray):
            dtype, data = data, dtype
        state = (context.fields(rest[0]) if rest else {}) | {"dtype": dtype, "data": data}
    fields = {name.lstrip("_"): value for name, value in context.fields(state).items()}
    return fields | ({"data": fields["ndarray"]} if "ndarray" in fields else {})


def _dtype_attributes(context: RebuildContext, dtype: Any, name: str) -> dict[str, Any]:
    if class_of(dtype) != name or not isinstance(dtype, Placeholder):
        raise unsupported(dtype)
    return attributes_of(context, dtype)


def _first_of(fields: dict[str, Any], *names: str) -> Any:
    for name in names:
        if name in fields:
            return fields[name]
    raise ValueError(f"it has no {names[0]}")


@from_state([*_array_classes("categorical", "Categorical"), "pandas.core.categorical.Categorical"])
def _categorical(context: RebuildContext, array: Placeholder) -> Any:
    fields = attributes_of(context, array)
    if "dtype" in fields:
        fields |= _dtype_attributes(context, fields["dtype"], "CategoricalDtype")
    if fields.get("name") is not None:
        context.warn("A Categorical lost its name, which pandas 0.17 and later have no place for.")
    categories = index_of(context, _first_of(fields, "categories", "levels"))
    codes = plain_array(context, _first_of(fields, "codes", "labels", "data"))
    dtype = pandas().CategoricalDtype(categories, bool(fields.get("ordered")))
    return pandas().Categorical.from_codes(codes_into(codes, len(categories)), dtype=dtype)


@from_state(_array_classes("datetimes timedeltas", "DatetimeArray TimedeltaArray"))
def _times(context: RebuildContext, array: Placeholder) -> Any:
    fields, zone = attributes_of(context, array), None
    if isinstance(fields.get("dtype"), Placeholder):
        dtype = _dtype_attributes(context, fields["dtype"], "DatetimeTZDtype")
        zone = zone_of(context, dtype["tz"])
    data = plain_array(context, fields["data"])
    return times(data.ravel(), zone).reshape(data.shape)


@from_state(_array_classes("period", "PeriodArray"))
def _periods(context: RebuildContext, array: Placeholder) -> Any:
    fields = attributes_of(context, array)
    dtype, data = fields["dtype"], plain_array(context, fields["data"])
    freq = _dtype_attributes(context, dtype, "PeriodDtype").get("freq") or dtype.args[0]
    return periods(data.ravel(), period_dtype(context, freq)).reshape(data.shape)


@from_state(_array_classes("boolean integer floating", "BooleanArray IntegerArray FloatingArray"))
def _masked(context: RebuildContext, array: Placeholder) -> Any:
    fields = attributes_of(context, array)
    return masked(plain_array(context, fields["data"]), plain_array(context, fields["mask"]))


@from_state(_array_classes("interval", "IntervalArray"))
def _intervals(context: RebuildContext, array: Placeholder) -> Any:
    fields = attributes_of(context, array)
    if not fields.get("closed"):
        fields["closed"] = _dtype_attributes(context, fields["dtype"], "IntervalDtype")["closed"]
    return intervals(context, fields)


def intervals(context: RebuildContext, fields: dict[str, Any]) -> Any:
    left, right = column_of(context, fields["left"]), column_of(context, fields["right"])
    return pandas().arrays.IntervalArray.from_arrays(left, right, context.text(fields["closed"]))


def _stored_string_dtype(context: RebuildContext, dtype: Any, usual: str) -> Any:
    stored = _dtype_attributes(context, dtype, "StringDtype")
    if dtype.made_from is dtype.factory:  # else they are the arguments of protocol 0's helper
        stored |= dict(zip(("storage", "na_value"), dtype.args, strict=False))
    storage = context.text(stored.get("storage", usual))
    missing_is_nan = storage == "pyarrow_numpy" or isinstance(stored.get("na_value"), float)
    return string_dtype(storage.removesuffix("_numpy"), missing_is_nan)


@from_state(_array_classes("string_", "StringArray StringArrayNumpySemantics"))
def _strings(context: RebuildContext, array: Placeholder) -> Any:
    pd, fields = pandas(), attributes_of(context, array)
    texts = column_of(context, fields["data"])
    are_texts = (isinstance(text, str | float | None) or text is pd.NA for text in texts)
    expect(all(are_texts), "its values are not text")
    return pd.array(texts, _stored_string_dtype(context, fields["dtype"], "python"))


@from_state(_array_classes("string_arrow", "ArrowStringArray ArrowStringArrayNumpySemantics"))
def _arrow_strings(context: RebuildContext, array: Placeholder) -> Any:
    fields = attributes_of(context, array)
    chunks = _arrow_chunks(context, fields)
    expect(str(chunks.type) in ("string", "large_string"), "its values are not text")
    return _stored_string_dtype(context, fields["dtype"], "pyarrow").__from_arrow__(chunks)


@from_state(_array_classes("arrow.array", "ArrowExtensionArray"))
def _arrow(context: RebuildContext, array: Placeholder) -> Any:
    return pandas().arrays.ArrowExtensionArray(
        _arrow_chunks(context, attributes_of(context, array))
    )


def _arrow_chunks(context: RebuildContext, fields: dict[str, Any]) -> Any:
    from fixdata.migrate.rebuild.pandas import arrow  # importing pyarrow is slow

    return arrow.chunks_of(context, _first_of(fields, "pa_array", "data"))


@from_state(_array_classes("sparse sparse.array", "SparseArray"))
@from_state(_array_classes("numpy_", "PandasArray NumpyExtensionArray"))
def _not_rebuilt(context: RebuildContext, array: Placeholder) -> Any:
    raise UnsupportedError("this class")


_MADE_BY_CYTHON = {
    "Categorical": _categorical,
    "DatetimeArray": _times,
    "TimedeltaArray": _times,
    "PeriodArray": _periods,
    "StringArray": _strings,
    "StringArrayNumpySemantics": _strings,
    "IntervalArray": _intervals,
}


@from_state(["pandas._libs.arrays.__pyx_unpickle_NDArrayBacked"])
@from_state(["pandas._libs.interval.__pyx_unpickle_IntervalMixin"])
@from_state(["pandas._libs.tslibs.period.__pyx_unpickle_PeriodMixin"])
def _made_by_cython(context: RebuildContext, array: Placeholder) -> Any:
    """Cython pickles these arrays as a call of its own helper, with the class as an argument."""
    return _MADE_BY_CYTHON.get(class_of(array.args[0]) or "", _not_rebuilt)(context, array)
