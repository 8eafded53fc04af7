import io

import numpy as np
import pytest
from PIL import Image
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space
from pydicom.uid import MPEG2MPML, MPEG4HP41, JPEGBaseline8Bit

from study.errors import InputError
from study.reading import open_paths
from tests.study.reading import files as f

PICTURE = np.kron(
    [[[200, 40, 30], [30, 180, 60], [20, 50, 210]], [[240, 220, 90], [0, 0, 0], [128, 128, 128]]],
    np.ones((16, 16, 1)),
).astype(np.uint8)


def clip_at(path):
    (clip,) = open_paths([path]).studies[0].clips
    return clip


def assert_shows(clip, expected=PICTURE, index=0, tolerance=4):
    frame = clip.read(index)
    assert frame.dtype == np.uint8
    assert frame.shape == expected.shape == (*clip.shape[1:], 3)
    np.testing.assert_allclose(
        frame[8::16, 8::16], expected[8::16, 8::16].astype(int), atol=tolerance
    )


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [(s, "RGB") for s in ("png", "jpg", "tif", "bmp")]
    + [("png", "RGBA"), ("jpg", "CMYK"), ("tif", "CMYK"), ("png", "P")],
)
def test_a_still_is_rgb_whatever_it_is_called(tmp_path, suffix, mode):
    picture = Image.fromarray(PICTURE).convert(mode, palette=Image.Palette.ADAPTIVE)
    picture.save(tmp_path / f"a.{suffix}", **{"quality": 95} if suffix == "jpg" else {})
    assert_shows(clip_at((tmp_path / f"a.{suffix}").rename(tmp_path / "IMG001")))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_undone(tmp_path, suffix, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(PICTURE, turns)).save(tmp_path / f"a.{suffix}", exif=exif)
    assert_shows(clip_at(tmp_path), tolerance=12)


def test_what_is_transparent_is_black(tmp_path):
    opaque = np.arange(48) >= 16
    alpha = np.broadcast_to(255 * opaque[:, None], (32, 48, 1))
    Image.fromarray(np.dstack([PICTURE, alpha]).astype(np.uint8)).save(tmp_path / "a.png")
    assert_shows(clip_at(tmp_path), PICTURE * opaque[:, None])


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("grey", [False, True])
def test_16_bits_are_scaled_not_clipped(tmp_path, suffix, grey):
    cv2 = pytest.importorskip("cv2")
    deep = PICTURE.astype(np.uint16) * 257
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), deep[..., 0] if grey else deep[..., ::-1])
    assert_shows(clip_at(tmp_path), PICTURE[..., [0, 0, 0]] if grey else PICTURE, tolerance=0)


def test_every_page_of_a_tiff_is_a_frame(tmp_path):
    pages = [Image.fromarray(PICTURE), Image.fromarray(255 - PICTURE)]
    pages[0].save(
        tmp_path / "a.tif", save_all=True, append_images=pages[1:], compression="tiff_lzw"
    )
    assert clip_at(tmp_path).shape == (2, 32, 48)
    assert_shows(clip_at(tmp_path), 255 - PICTURE, 1)


def test_a_clip_is_saved_out_of_an_archive_as_it_is(tmp_path):
    (tmp_path / "in").mkdir()
    Image.fromarray(PICTURE).save(tmp_path / "in" / "a.png")
    clip_at(f.zipped(tmp_path / "in.zip", tmp_path / "in")).save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == (tmp_path / "in" / "a.png").read_bytes()


def encapsulated(dataset, syntax, frames, **options):
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate(frames, **options)
    dataset["PixelData"].VR = "OB"
    return dataset


def dicom_picture(form):
    if form == "planar":
        return f.image(
            PICTURE, PlanarConfiguration=1, PixelData=PICTURE.transpose(2, 0, 1).tobytes()
        )
    if form == "ybr":
        ybr = convert_color_space(PICTURE, "RGB", "YBR_FULL")
        return f.image(ybr, PhotometricInterpretation="YBR_FULL")
    if form == "jpeg":
        stream = io.BytesIO()
        Image.fromarray(PICTURE).save(stream, "JPEG", quality=95, subsampling=1)
        dataset = f.image(PICTURE, PhotometricInterpretation="YBR_FULL_422")
        return encapsulated(dataset, JPEGBaseline8Bit, [stream.getvalue()])
    colours, indices = np.unique(PICTURE.reshape(-1, 3), axis=0, return_inverse=True)
    indices = indices.reshape(32, 48).astype(np.uint8)
    dataset = f.image(indices, PhotometricInterpretation="PALETTE COLOR", Modality="OT")
    for name, table in zip(("Red", "Green", "Blue"), colours.T.astype("<u2"), strict=True):
        dataset.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [len(table), 0, 16])
        table = table * (257 if form == "palette" else 1)
        dataset.add_new(f"{name}PaletteColorLookupTableData", "OW", table.tobytes())
    return dataset


@pytest.mark.parametrize("form", ["planar", "ybr", "jpeg", "palette", "low palette"])
def test_dicom_colour_is_converted_once(tmp_path, form):
    f.write(tmp_path, [dicom_picture(form)])
    assert_shows(clip_at(tmp_path))


def test_dicom_frames_belong_to_their_patients_study(tmp_path):
    study = f.study_of(tmp_path, f.slices(**f.T2), [f.image(np.stack([PICTURE, 255 - PICTURE]))])
    (clip,) = study.clips
    assert (len(study.frames()), clip.source_image.header().PatientID) == (2, "0042")
    assert_shows(clip, 255 - PICTURE, 1)


def test_a_workstations_colour_picture_is_no_cystoscopy(tmp_path):
    f.write(tmp_path, [f.image(PICTURE, Modality="MR")])
    with pytest.raises(InputError, match="colour picture or a video made on MR equipment"):
        open_paths([tmp_path])


def numbered(index):
    """A red patch, and the frame's number in bits of black and white."""
    bits = [[255 * (index >> bit & 1)] * 3 for bit in range(7)]
    return np.kron([[[200, 40, 30], *bits]], np.ones((32, 16, 1))).astype(np.uint8)


def write_video(path, codec, frames=120):
    cv2 = pytest.importorskip("cv2")
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), 25, (128, 32))
    for index in range(frames):
        writer.write(numbered(index)[..., ::-1])
    writer.release()
    return path


def assert_plays(clip):
    assert (clip.shape, clip.frames_per_second) == ((120, 32, 128), 25)
    for index in (0, 1, 100, 119, 37, 36, 36):
        assert_shows(clip, numbered(index), index, tolerance=25)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "mp4v"), ("é.mov", "mp4v"), ("a.avi", "MJPG")]
)
def test_any_frame_of_a_video_can_be_read(tmp_path, name, codec):
    (tmp_path / "in").mkdir()
    write_video(tmp_path / "in" / name, codec)
    assert_plays(clip_at(tmp_path))
    assert_plays(clip_at(f.zipped(tmp_path / "in.zip", tmp_path / "in")))


def test_a_recording_that_was_cut_off_has_the_frames_that_are_there(tmp_path):
    path = write_video(tmp_path / "a.avi", "MJPG")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    clip = clip_at(path)
    assert 40 < clip.shape[0] < 65
    assert_shows(clip, numbered(clip.shape[0] - 2), clip.shape[0] - 2, tolerance=25)


def h264(frames):
    """A bare stream of uncompressed macroblocks, since OpenCV has no encoder for it."""

    def golomb(*numbers):
        return "".join(f"{n + 1:0{2 * (n + 1).bit_length() - 1}b}" for n in numbers)

    def packed(bits):
        bits += "0" * (-len(bits) % 8)
        return int(bits, 2).to_bytes(len(bits) // 8)

    size = golomb(0, 0, 2, 0) + "0" + golomb(7, 1) + "11001"
    stream = b"\0\0\0\1\x67\x42\0\x0a" + packed(size)
    stream += b"\0\0\0\1\x68" + packed(golomb(0, 0) + "00" + golomb(0, 0, 0) + "000" + "1110001")
    studio = np.array([[65.481, -37.797, 112], [128.553, -74.203, -93.786], [24.966, 112, -18.214]])
    for index, frame in enumerate(frames):
        stream += b"\0\0\0\1\x65"
        head = golomb(0, 7, 0) + "0000" + golomb(index % 2) + "00" + "1"
        for colour in frame[::16, ::16].reshape(-1, 3):
            y, cb, cr = np.rint(colour / 255 @ studio + (16, 128, 128)).astype(int)
            stream += packed(head + golomb(25)) + bytes([y] * 256 + [cb] * 64 + [cr] * 64)
            head = ""
        stream += b"\x80"
    return stream


@pytest.mark.parametrize("syntax", [MPEG2MPML, MPEG4HP41], ids=["MPEG-2", "H.264"])
def test_video_wrapped_in_dicom_plays(tmp_path, syntax):
    pytest.importorskip("cv2")
    if syntax == MPEG2MPML:
        stream = write_video(tmp_path / "a.ts", "mpg2").read_bytes()
    else:
        stream = h264(map(numbered, range(120)))
    video = f.image(numbered(0), NumberOfFrames=120, FrameTime=40)
    video.PhotometricInterpretation = "YBR_PARTIAL_420"
    f.write(tmp_path / "in", [encapsulated(video, syntax, [stream], fragments_per_frame=3)])
    assert_plays(clip_at(tmp_path / "in"))
