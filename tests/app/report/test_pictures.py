from dataclasses import replace

import numpy as np
import pytest

from app.report import pictures
from app.report.content import ReportOptions
from study.findings import Findings, FrameNote, KeyImage
from study.series import Role
from tests.reports import MARKER, prediction_of, report_of


def centre_of(mask):
    """Rightwards and downwards, from 0 to 1."""
    return (np.argwhere(mask).mean(axis=0)[::-1] + 0.5) / len(mask)


def test_marker_heatmap_and_measurement_meet_on_the_patients_left(study):
    report = report_of(study)
    (place,) = pictures.places(report)
    tiles = pictures.tiles(report, place)
    assert [tile.title for tile in tiles] == ["ADC", "T2", "DWI b800"]
    # The view is 120 mm wide, and the marker's centre is 21 mm from the image's left-hand side
    # of the patient and 28.5 mm from its front.
    expected = pytest.approx((1 - 21 / 120, 28.5 / 120), abs=0.004)
    for tile in tiles:
        grey = tile.pixels[..., 0]
        assert tile.letters == ("R", "A", "L", "P")
        assert centre_of(grey > (int(grey.max()) + int(grey[-9, 9])) / 2) == expected
        assert centre_of(tile.heated[..., 0] != tile.heated[..., 2]) == expected
    ((lines, figures),) = tiles[1].marks
    assert np.vstack(lines).mean(axis=0) == expected and figures == "24.0 × 18.0 mm"


def test_a_series_that_is_elsewhere_shows_no_slice(study):
    t2, dwi = study.chosen[Role.T2], study.chosen[Role.DWI]
    raised = dwi.grid.affine.copy()
    raised[2, 3] += 80
    chosen = {
        Role.ADC: replace(study.chosen[Role.ADC], frame_of_reference="another"),
        Role.T2: t2,
        Role.DWI: replace(dwi, grid=replace(dwi.grid, affine=raised)),
    }
    image = KeyImage(series_key=t2.key, point=MARKER, span=40, window=(200, 900))
    report = replace(
        report_of(study, prediction=None, findings=Findings(key_images=(image,))),
        study=replace(study, chosen=chosen),
    )
    adc, shown, dwi = pictures.tiles(report, pictures.places(report)[0])
    assert (adc.absent, dwi.absent) == ("Not linked to this place", "Does not cover this place")
    assert (shown.span, shown.pixels[0, 0, 0], shown.pixels[192, 192, 0]) == (40, 0, 255)


def test_without_findings_the_peak_is_shown_once(study):
    titles = [place.title for place in pictures.places(report_of(study, findings=Findings()))]
    assert titles == ["Hottest point of the network’s T2 heatmap"]


def test_kept_frames_come_before_suspicious_ones(study):
    clips = tuple(replace(study.clips[0], key=str(number)) for number in range(9))
    study = replace(study, clips=clips)
    prediction = prediction_of(study)
    ranked = tuple(replace(r, cancer=n / 10) for n, r in enumerate(prediction.frames))
    report = report_of(study, prediction=replace(prediction, frames=ranked))
    assert [frame.clip.key for frame in pictures.frames(report)] == list("876543")
    kept = Findings(frames=(FrameNote(frame_key="1#0", kept=True),))
    assert [frame.key for frame in pictures.frames(replace(report, findings=kept))] == ["1#0"]


def test_without_identity_a_frame_is_only_the_scopes_circle(study):
    (frame,) = study.frames()
    report = report_of(study, options=ReportOptions(anonymous=True))
    plain, heated = pictures.frame_pictures(report, frame)
    assert plain.shape == (180, 180, 3) and (plain[90, 90] == frame.read()[100, 220]).all()
    assert not plain[:20, :20].any() and not heated[:20, :20].any()
    assert pictures.frame_pictures(replace(report, prediction=None), frame) == []
