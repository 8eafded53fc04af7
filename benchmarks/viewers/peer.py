"""napari, with one series and its heatmap in each cell of a grid."""

import napari
import numpy as np

from benchmarks.viewers.reading import read_series
from benchmarks.viewers.screen import SIZE, THRESHOLD, Gestures, Paints, blob, measure, wait_for

viewer = napari.Viewer(show=False)
layers = [
    viewer.add_image(
        values,
        scale=spacing,
        translate=-np.multiply(values.shape, spacing) / 2,
        interpolation2d="linear",
    )
    for values, spacing in read_series()
]
viewer.grid.enabled, viewer.grid.shape = True, (1, 3)
canvas = viewer.window._qt_viewer.canvas.native
paints = Paints(canvas)
viewer.window.set_geometry(0, 0, *SIZE)
viewer.show()
viewer.reset_view()
wait_for(lambda: paints.count)


def heated() -> Gestures:
    for place, layer in enumerate(layers):
        heatmap = napari.layers.Image(
            blob(layer.data.shape),
            scale=layer.scale,
            translate=layer.translate,
            interpolation2d="linear",
            colormap="inferno",
            contrast_limits=(THRESHOLD, 1),
            blending="additive",
        )
        viewer.layers.insert(2 * place + 1, heatmap)
    viewer.grid.stride = 2
    viewer.reset_view()
    camera, dims, t2 = viewer.camera, viewer.dims, layers[1]
    return {
        "scroll": lambda sign: dims.set_current_step(0, dims.current_step[0] + sign),
        "window/level": lambda sign: setattr(
            t2, "contrast_limits", (0, t2.contrast_limits[1] * 1.05**sign)
        ),
        "zoom": lambda sign: setattr(camera, "zoom", camera.zoom * 1.05**sign),
        "pan": lambda sign: setattr(camera, "center", np.add(camera.center, (0, 0, 2 * sign))),
    }


measure(canvas, heated)
