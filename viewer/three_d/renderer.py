"""The process that runs VTK: it reads pickled scenes from its parent and writes back pictures."""

import os
import pickle
import sys
from contextlib import suppress
from typing import Any

import numpy as np
import vtkmodules.vtkRenderingOpenGL2
import vtkmodules.vtkRenderingVolumeOpenGL2  # noqa: F401 - registers the OpenGL classes
from numpy.typing import NDArray
from vtkmodules import vtkRenderingCore as rendering
from vtkmodules.vtkCommonCore import VTK_UNSIGNED_CHAR, vtkUnsignedCharArray
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkPiecewiseFunction
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkFiltersCore import (
    vtkFlyingEdges3D,
    vtkPolyDataNormals,
    vtkWindowedSincPolyDataFilter,
)
from vtkmodules.vtkFiltersSources import vtkPlaneSource, vtkSphereSource
from vtkmodules.vtkRenderingVolume import vtkGPUVolumeRayCastMapper

from study.volume import Floats, Rgb
from viewer.three_d.scene import Block, Bulk, Colour, Scene, Sheet

_OPACITY_PER_MM = ((0, 0), (60, 0), (150, 0.012), (200, 0.07), (255, 0.12))


class Renderer:
    def __init__(self) -> None:
        self._stage = rendering.vtkRenderer()
        self._window = rendering.vtkRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.SetNumberOfLayers(2)
        self._window.AddRenderer(self._stage)
        # Hot regions and lesions are drawn once more on top, so that they show through the slices.
        self._front = rendering.vtkRenderer()
        self._front.SetLayer(1)
        self._front.SetActiveCamera(self._stage.GetActiveCamera())
        self._window.AddRenderer(self._front)
        self._stage.GetActiveCamera().ParallelProjectionOn()
        if not self._window.SupportsOpenGL():
            sys.exit("OpenGL is not available")
        self._lasting: list[Any] = []
        self._passing: list[Any] = []

    def draw(self, scene: Scene) -> Rgb:
        if scene.bulk:
            self._lasting = self._swap(self._lasting, _bulk_props(scene.bulk))
        tissue, *shells = self._lasting
        tissue.SetVisibility(scene.tissue_shown)
        balls = [_ball(*lesion, scene.lesion_colour) for lesion in scene.lesions]
        self._passing = self._swap(self._passing, [*map(_sheet, scene.sheets), *balls])
        self._front.RemoveAllViewProps()
        for prop in (*shells, *balls):
            self._front.AddViewProp(prop)
        camera, (_, up, eye) = self._stage.GetActiveCamera(), scene.camera.axes
        camera.SetFocalPoint(*scene.camera.focus)
        camera.SetPosition(*(scene.camera.focus + eye * 2000))
        camera.SetViewUp(*up)
        camera.SetParallelScale(scene.camera.span / 2)
        self._stage.ResetCameraClippingRange()
        width, height = scene.size
        self._window.SetSize(width, height)
        self._window.Render()
        pixels: Any = vtkUnsignedCharArray()
        self._window.GetPixelData(0, 0, width - 1, height - 1, 1, pixels, 0)
        return np.array(np.asarray(memoryview(pixels)).reshape(height, width, 3)[::-1])

    def _swap(self, old: list[Any], new: list[Any]) -> list[Any]:
        for prop in old:
            self._stage.RemoveViewProp(prop)
        for prop in new:
            self._stage.AddViewProp(prop)
        return new


def _image(levels: NDArray[np.uint8], spacing: Floats) -> Any:
    image = vtkImageData()
    image.SetDimensions(*levels.shape[::-1])
    image.SetSpacing(*spacing[::-1])
    image.AllocateScalars(VTK_UNSIGNED_CHAR, 1)
    np.asarray(memoryview(image.GetPointData().GetScalars()))[:] = levels.ravel()
    return image


def _placed(block: Block) -> tuple[Any, Any]:
    """VTK's image of it, whose x runs along a row, and the matrix from there to the patient."""
    spacing = np.linalg.norm(block.affine[:3, :3], axis=0)
    placing = (block.affine / (*spacing, 1))[:, [2, 1, 0, 3]]
    levels = block.levels
    if np.linalg.det(placing) < 0:  # a mirroring matrix would turn surfaces inside out
        levels = levels[::-1]
        placing[:3, 3] += block.affine[:3, 0] * (len(levels) - 1)
        placing[:3, 2] *= -1
    matrix = vtkMatrix4x4()
    matrix.DeepCopy(placing.ravel().tolist())
    return _image(levels, spacing), matrix


def _bulk_props(bulk: Bulk) -> list[Any]:
    shells = [_shell(block, *shell) for block in bulk.heat for shell in bulk.shells]
    return [_tissue(_padded(bulk.tissue) if len(bulk.tissue.levels) < 2 else bulk.tissue), *shells]


def _padded(block: Block) -> Block:
    affine = block.affine.copy()
    affine[:3, 3] -= affine[:3, :3].sum(axis=1)
    return Block(np.pad(block.levels, 1), affine)


def _tissue(block: Block) -> Any:
    image, matrix = _placed(block)
    mapper, volume = vtkGPUVolumeRayCastMapper(), rendering.vtkVolume()
    mapper.SetInputData(image)
    mapper.AutoAdjustSampleDistancesOff()
    # Not the least spacing: very thin slices would multiply the work, and show no more.
    mapper.SetSampleDistance(1.5 * sorted(image.GetSpacing())[1])
    opacity, colours = vtkPiecewiseFunction(), rendering.vtkColorTransferFunction()
    for level, share in _OPACITY_PER_MM:
        opacity.AddPoint(level, share)
    colours.AddRGBPoint(60, 0.25, 0.3, 0.38)
    colours.AddRGBPoint(255, 0.62, 0.74, 0.9)
    volume.SetMapper(mapper)
    volume.SetUserMatrix(matrix)
    volume.GetProperty().SetScalarOpacity(opacity)
    volume.GetProperty().SetColor(colours)
    volume.GetProperty().SetInterpolationTypeToLinear()
    return volume


def _actor(source: Any, colour: Colour, opacity: float = 1) -> Any:
    mapper, actor = rendering.vtkPolyDataMapper(), rendering.vtkActor()
    mapper.SetInputConnection(source.GetOutputPort())
    mapper.ScalarVisibilityOff()
    actor.SetMapper(mapper)
    actor.GetProperty().SetColor(*colour)
    actor.GetProperty().SetOpacity(opacity)
    actor.GetProperty().SetAmbient(0.3)
    actor.GetProperty().SetDiffuse(0.7)
    return actor


def _shell(block: Block, strength: float, colour: Colour, opacity: float) -> Any:
    image, matrix = _placed(_padded(block))
    surface, smooth, lit = vtkFlyingEdges3D(), vtkWindowedSincPolyDataFilter(), vtkPolyDataNormals()
    surface.SetInputData(image)
    surface.SetValue(0, strength * 255)
    smooth.SetInputConnection(surface.GetOutputPort())
    smooth.NormalizeCoordinatesOn()
    lit.SetInputConnection(smooth.GetOutputPort())
    lit.SplittingOff()
    actor = _actor(lit, colour, opacity)
    actor.SetUserMatrix(matrix)
    return actor


def _sheet(sheet: Sheet) -> Any:
    plane, texture = vtkPlaneSource(), rendering.vtkTexture()
    plane.SetOrigin(*sheet.corners[0])
    plane.SetPoint1(*sheet.corners[1])
    plane.SetPoint2(*sheet.corners[3])
    texture.SetInputData(_image(sheet.grey[None], np.ones(3)))
    texture.InterpolateOn()
    actor = _actor(plane, (1, 1, 1))
    actor.SetTexture(texture)
    actor.GetProperty().LightingOff()
    return actor


def _ball(centre: tuple[float, float, float], radius: float, colour: Colour) -> Any:
    sphere = vtkSphereSource()
    sphere.SetCenter(*centre)
    sphere.SetRadius(radius)
    sphere.SetThetaResolution(12)
    sphere.SetPhiResolution(8)
    actor = _actor(sphere, colour)
    actor.GetProperty().SetRepresentationToWireframe()
    actor.GetProperty().LightingOff()
    return actor


def main() -> None:
    # Drivers print to standard output, so the pictures take its place and it joins the errors.
    with os.fdopen(os.dup(1), "wb") as pictures, suppress(EOFError):
        os.dup2(2, 1)
        renderer = Renderer()
        while True:
            pickle.dump(renderer.draw(pickle.load(sys.stdin.buffer)), pictures)
            pictures.flush()


if __name__ == "__main__":
    main()
