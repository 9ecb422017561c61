"""Draws a PNG: images as a grid, a matrix as a heat map, a column as a line or a histogram."""

import math
import warnings
from typing import IO, Any

import numpy as np

from fixdata.core.errors import Error, InputError
from fixdata.core.words import shortened, visible
from fixdata.migrate.rebuild.numpy.arrays import Array
from fixdata.show.panels import MOST_IMAGES, Panel

# Titles come from the file, and `$...$` in them is not a formula.
_NO_FORMULAS = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
}
_CHANNELS = (1, 3, 4)
_SHORT_COLUMN = 200
_LARGEST = 1e150  # beyond this, sums of squares and axis ranges overflow


def require_matplotlib() -> None:
    try:
        import matplotlib.figure  # noqa: F401
    except ImportError:
        raise Error("--plot needs matplotlib. To install it: pip install matplotlib") from None


def draw(panels: list[Panel], title: str, file: IO[bytes]) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    columns = min(len(panels), 2 if len(panels) == 4 else 3)
    rows = math.ceil(len(panels) / columns)
    size = (8, 6) if len(panels) == 1 else (5 * columns, 4 * rows)
    # matplotlib warns of each letter that its font lacks.
    with matplotlib.rc_context(_NO_FORMULAS), warnings.catch_warnings(action="ignore"):
        figure = Figure(size, dpi=110, layout="constrained")
        figure.suptitle(shortened(visible(title), 70))
        try:
            for number, panel in enumerate(panels, 1):
                _draw_panel(figure.add_subplot(rows, columns, number), panel)
            figure.savefig(file, format="png")
        except (ValueError, OverflowError) as error:
            raise InputError(f"These numbers cannot be drawn: {error}") from error


def _draw_panel(axes: Any, panel: Panel) -> None:
    numbers, part = _drawable(panel.numbers), panel.part
    if numbers.ndim == 1:
        _draw_column(axes, numbers)
    elif numbers.ndim == 2:
        aspect = "equal" if max(numbers.shape) <= 2 * min(numbers.shape) else "auto"
        axes.figure.colorbar(axes.imshow(numbers, aspect=aspect), ax=axes)
        axes.locator_params(integer=True)
    else:
        images = _as_images(numbers)
        part = f"the first {MOST_IMAGES} images" if len(images) > MOST_IMAGES else part
        is_bytes = panel.numbers.dtype == np.uint8 and numbers.max() > 31  # less: class labels
        axes.imshow(_grid(images[:MOST_IMAGES], is_bytes), interpolation="nearest")
        axes.set_axis_off()
    dtype = panel.numbers.dtype
    facts = [f"{dtype.name} {panel.shape}", part, "magnitudes" if dtype.kind == "c" else ""]
    lines = [shortened(visible(panel.path), 50), ", ".join(filter(None, facts))]
    axes.set_title("\n".join(filter(None, lines)), fontsize="medium")


def _drawable(numbers: Array) -> Array:
    """Converts to floats, with NaN for what cannot be drawn, and drops axes of length 1."""
    real = (np.abs(numbers) if numbers.dtype.kind == "c" else numbers).astype(float)
    real = np.asarray(np.ma.filled(real, np.nan)).squeeze()
    return np.atleast_1d(np.where(np.abs(real) <= _LARGEST, real, np.nan))


def _draw_column(axes: Any, numbers: Array) -> None:
    """Draws a line if the values are few or each is near the one before; else a histogram."""
    known = numbers[~np.isnan(numbers)]
    if len(known) <= _SHORT_COLUMN or not np.corrcoef(known[1:], known[:-1])[0, 1] < 0.5:
        axes.plot(numbers, marker="." if len(known) <= _SHORT_COLUMN else "", linewidth=1)
        axes.set(xlabel="row", ylabel="value")
        return
    low, high = known.min(), known.max()
    are_classes = high - low <= 100 and (known == known.round()).all()
    axes.hist(known, np.arange(low - 0.5, high + 1) if are_classes else 50, edgecolor="white")
    axes.set(xlabel="value", ylabel="count")


def _as_images(numbers: Array) -> Array:
    """Reshapes the numbers to (images, height, width, channels)."""
    if numbers.shape[-1] in _CHANNELS:
        return numbers.reshape(-1, *numbers.shape[-3:])
    if numbers.shape[-3] == 3:
        return np.moveaxis(numbers.reshape(-1, *numbers.shape[-3:]), 1, -1)
    return numbers.reshape(-1, *numbers.shape[-2:], 1)


def _grid(images: Array, is_bytes: bool) -> Array:
    """Tiles the images into one RGB picture, on one scale so that they can be compared."""
    images = images[..., :3]
    low, high = (0, 255) if is_bytes else (np.nanmin(images), np.nanmax(images))
    scaled = np.nan_to_num((images - low) / (high - low or 1))
    count, height, width, _ = images.shape
    across, gap = math.ceil(math.sqrt(count)), max(1, min(height, width) // 16)
    down = math.ceil(count / across)
    grid = np.ones((down * (height + gap) - gap, across * (width + gap) - gap, 3))
    for number, image in enumerate(scaled):
        top, left = number // across * (height + gap), number % across * (width + gap)
        grid[top : top + height, left : left + width] = image
    return grid
