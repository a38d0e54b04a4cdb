"""A window on points with one or two features, and the marks that every picture shares."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from optml.core.arrays import Floats, Ints
from optml.core.errors import InputError
from optml.core.validation import as_floats
from optml.plots.canvas import BLUE, GREEN, GREY, INK, ORANGE

CLASSES = ((1, BLUE, "o"), (-1, ORANGE, "^"))
MAX_NUMBERED = 20  # points
_GRID = 240  # points along each axis: about one for every three pixels
_PADDING = 0.15  # around the points, as a share of their range
_COLOUR_STEPS = 25
_MAX_STRETCH = 6  # features whose ranges differ by more get a scale each
_NARROWEST = 0.65  # the window's short side, as a share of its long side
_MAX_HEIGHT = 5  # of f over a single feature


@dataclass(frozen=True)
class Frame:
    """Where a picture goes, and what it must show.

    Unless a `window` is given, the view stretches to take in the points `required`, and those `landmarks` that lie
    within the data's own range of the data.
    """

    ax: Axes
    landmarks: Sequence[Floats] = ()
    window: Floats | None = None  # a row (low, high) for each feature
    required: Sequence[Floats] = ()

    def including(self, points: Iterable[Floats], near_only: bool = True) -> "Frame":
        if near_only:
            return replace(self, landmarks=[*self.landmarks, *points])
        return replace(self, required=[*self.required, *points])


class View:
    """With two features a point stands at (x₁, x₂). With one it stands at (x, y), so that f can be drawn as a graph.

    `grid` holds the inputs at which a function must be evaluated to be drawn.
    """

    def __init__(self, frame: Frame, X: Floats, y: Floats) -> None:
        ax = self.ax = frame.ax
        self.y, self.is_graph = y, X.shape[1] == 1
        self.positions = np.column_stack([X, y]) if self.is_graph else X
        self.marker_area = float(np.clip(2500 / max(len(y), 1), 6, 60))
        if frame.window is None:
            low, high, to_scale = _window(np.vstack([X, *frame.required]), frame.landmarks)
        else:
            low, high = frame.window.T
            to_scale = _fits_one_scale(high - low)
        if self.is_graph:
            low, high = np.append(low, -2.5), np.append(high, 2.5)
        self.low, self.high = low, high
        self._ticks = np.linspace(low, high, _GRID).T
        mesh = np.stack(np.meshgrid(*self._ticks), axis=-1).reshape(-1, 2)
        self.grid = mesh[:_GRID, :1] if self.is_graph else mesh
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal" if to_scale else "auto")
        ax.set(xlabel="x" if self.is_graph else "x₁", ylabel="y and f(x)" if self.is_graph else "x₂")

    def points(self, names: Sequence[str] = ("y = +1", "y = −1")) -> None:
        """The two classes, numbered from 1 if they are few. A triangle leaves a disc beneath it visible."""
        for (sign, colour, marker), name in zip(CLASSES, names, strict=True):
            style = {"color": colour, "marker": marker, "edgecolors": INK, "linewidths": self.marker_area / 150}
            self._mark(self.y == sign, 1.2 if sign > 0 else 1, label=name, zorder=4, **style)
        self._number()

    def unlabelled(self, name: str, **style: Any) -> None:
        """Points that have no class."""
        edge = {"edgecolors": INK, "linewidths": self.marker_area / 150}
        self._mark(np.arange(len(self.y)), 1, label=name, zorder=4, **edge, **style)
        self._number()

    def _number(self) -> None:
        if len(self.y) <= MAX_NUMBERED:
            numbers = defaultdict(list)
            for number, position in enumerate(self.positions, 1):
                numbers[tuple(position)].append(str(number))
            for place, shared in numbers.items():
                text = self.ax.annotate(", ".join(shared), place, (8, 8), textcoords="offset points", size="small")
                text.set(zorder=6, path_effects=[withStroke(linewidth=2.5, foreground="white")])

    def ring(self, rows: Ints, label: str, marker: str = "o", colour: str = INK) -> None:
        """An outline around some of the points."""
        if len(rows):
            style = {"marker": marker, "facecolors": "none", "edgecolors": colour, "linewidths": 0.9}
            self._mark(rows, 3.6, label=label, zorder=5, **style)

    def slacks(self, rows: Ints, steps: Floats) -> None:
        """A segment from each of these points to where it would need no slack."""
        if len(rows):
            segments = list(np.stack([self.positions[rows], self.positions[rows] + steps], axis=1))
            width = min(2.2, self.marker_area / 15)
            self.ax.add_collection(LineCollection(segments, colors=GREEN, linewidths=width, label="slack ξ", zorder=3))

    def colour_scale(self, covered: Floats, label: str) -> dict[str, Any]:
        """Add a colour bar for these values. Returns the style that colours anything by it."""
        style: dict[str, Any] = {"cmap": "coolwarm", "norm": Normalize(*_padded(covered))}
        bar = ScalarMappable(**style)
        self.ax.figure.colorbar(bar, ax=self.ax, label=label, location="bottom", shrink=0.7, aspect=30)
        return style

    def colour_map(self, values: Floats, style: dict[str, Any]) -> None:
        """Show f in the colours of a `colour_scale`."""
        levels = np.linspace(style["norm"].vmin, style["norm"].vmax, _COLOUR_STEPS)
        self.ax.contourf(*self._ticks, self._surface(values), levels, extend="both", **style)

    def shade(self, values: Floats) -> None:
        """Tint each region with the colour of the class that f gives it."""
        reach = 2 * np.abs(values).max()
        if reach:
            self.ax.contourf(*self._ticks, self._surface(values), [-reach, 0, reach], colors=[ORANGE, BLUE], alpha=0.1)

    def level_set(self, values: Floats, levels: Sequence[float], label: str, **style: Any) -> None:
        """Where f takes these levels. If that is nowhere in the window, the legend says so."""
        crossed = [level for level in levels if values.min() < level < values.max()]
        if crossed:
            plural: dict[str, Any] = {f"{name}s": [value] for name, value in style.items()}
            self.ax.contour(*self._ticks, self._surface(values), crossed, **plural).set_gid(label)
        self.ax.plot([], [], label=label if crossed else f"{label} (out of view)", **style)

    def graph(self, values: Floats, label: str, **style: Any) -> None:
        """f itself, over a single feature."""
        self.ax.plot(self.grid[:, 0], values, label=label, **style)

    def show_heights(self, heights: Floats) -> None:
        """Make room for these values of f over a single feature, within reason."""
        reach = min(max(1.15 * np.abs(heights).max(), self.high[1]), _MAX_HEIGHT)
        self._set_heights(-reach, reach)
        self.ax.axhline(0, color=GREY, linewidth=0.5)

    def fit_heights(self, heights: Floats, label: str) -> None:
        """Show just these heights over a single feature, whatever their units."""
        self._set_heights(*_padded(heights))
        self.ax.set_ylabel(label)

    def _set_heights(self, low: float, high: float) -> None:
        self.low[1], self.high[1] = low, high
        self._ticks[1] = np.linspace(low, high, _GRID)
        self.ax.set_ylim(low, high)

    def visible_ends(self, w: Floats, b: float) -> Floats | None:
        """Where the line w·x + b = 0 enters and leaves the window, or None if it misses it."""
        corners = self.low + (self.high - self.low) * np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
        f = corners @ w + b
        sides = np.flatnonzero((f[:-1] > 0) != (f[1:] > 0))
        crossings = [corners[i] + (corners[i + 1] - corners[i]) * f[i] / (f[i] - f[i + 1]) for i in sides]
        return np.array(sorted(crossings, key=tuple)) if len(sides) == 2 else None

    def hull(self, places: Floats, colour: str, label: str) -> None:
        """The convex hull of these points, which may be a segment or a single point."""
        corners = np.unique(places, axis=0)
        if len(corners) > 3:  # QJ lets Qhull accept points on one line
            corners = corners[ConvexHull((corners - self.low) / (self.high - self.low), qhull_options="QJ").vertices]
        self.ax.fill(*corners.T, facecolor=(colour, 0.2), edgecolor=colour, linewidth=2, label=label)

    def _mark(self, rows: np.ndarray, size: float, **style: Any) -> None:
        self.ax.scatter(self.positions[rows, 0], self.positions[rows, 1], size * self.marker_area, **style)

    def _surface(self, values: Floats) -> Floats:
        return np.broadcast_to(values.reshape(-1, _GRID), (_GRID, _GRID))


def nearest_on_line(X: Floats, w: Floats, b: float) -> list[Floats]:
    """The point of w·x + b = 0 that is nearest to the middle of the data. There is none if w = 0."""
    if not w.any():
        return []
    middle, length = (X.min(axis=0) + X.max(axis=0)) / 2, np.hypot.reduce(np.abs(w))
    return [middle - (w @ middle + b) / length * (w / length)]


def read_window(window: ArrayLike | None, width: int) -> Floats | None:
    if window is None:
        return None
    ranges = np.atleast_2d(as_floats(window, "window", 2))
    if ranges.shape != (width, 2) or not (np.isfinite(ranges).all() and (ranges[:, 0] < ranges[:, 1]).all()):
        raise InputError("window must give each feature a range (low, high), such as ((-3, 3), (0, 5)).")
    return ranges


def _fits_one_scale(span: Floats) -> bool:
    return bool(len(span) == 2 and span.max() <= _MAX_STRETCH * span.min())


def _padded(values: Floats) -> tuple[float, float]:
    room = 0.1 * (np.ptp(values) or np.abs(values).max() or 1.0)
    return values.min() - room, values.max() + room


def _window(X: Floats, landmarks: Sequence[Floats]) -> tuple[Floats, Floats, bool]:
    """The lower and upper corner, and whether both axes have one scale, so that right angles look right."""
    low, high = X.min(axis=0), X.max(axis=0)
    span = high - low
    span[span == 0] = span.max() or max(1.0, 1e-6 * np.abs(X).max())
    to_scale = _fits_one_scale(span)
    reach = span.max() if to_scale else span
    near = [mark for mark in landmarks if (low - reach <= mark).all() and (mark <= high + reach).all()]
    shown = np.array([low, high, *near])
    low, high = shown.min(axis=0), shown.max(axis=0)
    span = np.maximum(high - low, _NARROWEST * (span.max() if to_scale else span))
    half = span / 2 + _PADDING * (span.max() if to_scale else span)
    return (low + high) / 2 - half, (low + high) / 2 + half, to_scale
