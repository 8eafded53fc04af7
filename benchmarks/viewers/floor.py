"""Bare pyqtgraph: three pictures with heatmaps, and no geometry, lettering or controls."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QGraphicsView

from app.importing import import_pyqtgraph
from benchmarks.viewers.reading import read_series
from benchmarks.viewers.screen import SIZE, THRESHOLD, Gestures, Paints, blob, measure, wait_for

import_pyqtgraph()  # With the same shortcuts as Vesica.
import pyqtgraph as pg  # noqa: E402

application, view = pg.mkQApp(), pg.GraphicsView()
volumes = [values for values, _ in read_series()]
index, side = len(volumes[0]) // 2, SIZE[0] / 3
layers: list[tuple[pg.ImageItem, np.ndarray]] = []


def add_layer(place: int, values: np.ndarray, **style: object) -> None:
    image = pg.ImageItem(values[index], axisOrder="row-major", **style)
    image.setRect(QRectF(place * side, (SIZE[1] - side) / 2, side, side))
    view.addItem(image)
    layers.append((image, values))


def scroll(sign: int) -> None:
    global index
    index += sign
    for image, values in layers:
        image.setImage(values[index], autoLevels=False)


def heated() -> Gestures:
    table = pg.colormap.get("inferno").getLookupTable(nPts=256, alpha=True)
    table[:, 3] = np.where(np.linspace(0, 1, 256) < THRESHOLD, 0, 140)
    for place, values in enumerate(volumes):
        add_layer(place, blob(values.shape), levels=(0, 1), lut=table)
    t2 = layers[1][0]
    return {
        "scroll": scroll,
        "window/level": lambda sign: t2.setLevels(t2.getLevels() * 1.05**sign),
        "zoom": lambda sign: QGraphicsView.scale(view, 1.05**sign, 1.05**sign),
        "pan": lambda sign: [image.moveBy(4 * sign, 0) for image, _ in layers],
    }


for place, values in enumerate(volumes):
    add_layer(place, values)
paints = Paints(view.viewport())
view.setGeometry(0, 0, *SIZE)
view.show()
wait_for(lambda: paints.count)
measure(view.viewport(), heated)
