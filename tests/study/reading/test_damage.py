import io
import os
import random
import struct
import tempfile
import zipfile
import zlib

import pytest
from PIL import Image
from pydicom.encaps import encapsulate, get_frame
from pydicom.uid import DeflatedExplicitVRLittleEndian, JPEG2000Lossless, JPEGLSLossless

from study.errors import InputError
from study.reading import limits, open_paths
from study.reading.isolation import isolated
from study.reading.limits import Unreadable
from tests.study.reading import files as f
from tests.study.reading.files import T2, assert_holds

LARGER = f.Block(shape=(5, 40, 36))


def refusal(path):
    with pytest.raises(InputError) as caught:
        open_paths([path])
    assert str(path) in str(caught.value) and "\n" not in str(caught.value)
    return caught.value.cause


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    return path


def test_nothing_usable_gets_one_clear_message(tmp_path):
    assert refusal(tmp_path) == "holds no files"
    assert refusal(tmp_path / "absent") == "there is no such file or folder"
    (tmp_path / "notes.txt").write_text("BMI 24")
    assert refusal(tmp_path / "notes.txt") == "is text, not an image"
    (tmp_path / "scan.zip").write_text("<html>")
    assert refusal(tmp_path / "scan.zip") == "is a damaged or incomplete zip archive"
    assert "no image that can be read among 2 files (scan.zip is a damaged" in refusal(tmp_path)


@pytest.mark.parametrize(
    "suffix", [".png", ".jpg", ".tif", ".bmp", ".nii", ".nii.gz", ".nrrd", ".mha"]
)
def test_a_truncated_image_is_refused(tmp_path, suffix, capfd):
    path = tmp_path / f"t2{suffix}"
    if suffix in (".png", ".jpg", ".tif", ".bmp"):
        Image.effect_noise((90, 70), 50).convert("RGB").save(path)
    else:
        f.write_volume(path, block=LARGER)
    assert "truncated or damaged" in refusal(halve(path))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("syntax", [None, DeflatedExplicitVRLittleEndian, JPEGLSLossless])
@pytest.mark.parametrize("kept", [200, -30])
def test_a_truncated_slice_costs_only_itself(tmp_path, syntax, kept):
    images = f.slices(**T2)
    if syntax == JPEGLSLossless:
        images[2].compress(syntax)
    elif syntax:
        images[2].file_meta.TransferSyntaxUID = syntax
    path = f.write(tmp_path, images)[2]
    path.write_bytes(path.read_bytes()[:kept])
    opened = open_paths([tmp_path])
    assert "truncated" in f.reasons(opened)[path.name]
    assert_holds(*opened.studies[0].series, kept=[0, 1, 3, 4])


def with_stream_changed(image, syntax, change):
    image.compress(syntax)
    image.PixelData = encapsulate([change(get_frame(image.PixelData, 0, number_of_frames=1))])


@pytest.mark.parametrize(("contrast", "thorough"), [(T2, False), (f.ADC, False), (f.T1, True)])
def test_undecodable_slices_cost_only_themselves(tmp_path, contrast, thorough):
    images = f.slices(block=LARGER, **contrast)
    for index in (1, 2):
        with_stream_changed(images[index], JPEG2000Lossless, lambda data: bytes(len(data)))
    paths = f.write(tmp_path, images)
    opened = open_paths([tmp_path], thorough=thorough)
    assert list(f.reasons(opened)) == [paths[1].name, paths[2].name]
    assert_holds(*opened.studies[0].series, block=LARGER, kept=[0, 3, 4])


def test_a_corrupt_member_of_an_archive_costs_only_itself(tmp_path):
    paths = f.write(tmp_path / "in", f.slices(block=f.Block(shape=(5, 120, 100)), **T2))
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for path in paths:
            archive.write(path, path.name)
    data = bytearray((tmp_path / "in.zip").read_bytes())
    data[archive.infolist()[3].header_offset - 9] ^= 1
    (tmp_path / "in.zip").write_bytes(data)
    opened = open_paths([tmp_path / "in.zip"])
    assert list(f.reasons(opened)) == [paths[2].name]
    assert len(opened.studies[0].series[0].read()) == 4


def test_a_decoder_that_crashes_takes_nothing_with_it():
    with pytest.raises(Unreadable, match="made the decoder crash"):
        isolated(os._exit, 139)
    assert isolated(os.getpid) != os.getpid()


def test_any_damage_to_a_header_leaves_every_file_accounted_for(tmp_path):
    paths = f.write(tmp_path, f.slices(**T2)[:3], [f.enhanced(f.diffusion([(0.0, 9), (800.0, 3)]))])
    chance = random.Random(4)
    for _ in range(400):
        path = chance.choice(paths[2:])
        whole = path.read_bytes()
        data = bytearray(whole)
        for _ in range(3):
            data[chance.randrange(330, len(data) - 200)] = chance.choice(b"\0\xff\\9-e ")
        path.write_bytes(data)
        opened = open_paths([tmp_path])
        stacks = [one for study in opened.studies for one in study.series]
        files = {file for one in stacks for file in one.files} | {s.path for s in opened.skipped}
        files |= {clip.file for study in opened.studies for clip in study.clips}
        assert files == set(map(str, paths))
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ("claim", "limit"),
    [
        ({"Rows": 65535, "Columns": 65535}, "pixels a frame"),
        ({"NumberOfFrames": 2**31 - 1}, "frames"),
        ({"Rows": 6000, "Columns": 6000, "NumberOfFrames": 100}, "voxels"),
    ],
)
def test_a_dicom_header_that_claims_a_huge_image(tmp_path, claim, limit):
    (path,) = f.write(tmp_path, f.slices(**claim)[:1])
    assert refusal(path).endswith(limit)


def test_a_compressed_stream_that_claims_a_huge_image(tmp_path):
    def enlarged(data):
        start = data.index(b"\xff\xf7") + 5
        return data[:start] + b"\xff" * 4 + data[start + 4 :]

    image = f.slices(**T2)[0]
    with_stream_changed(image, JPEGLSLossless, enlarged)
    assert refusal(*f.write(tmp_path, [image])).endswith("pixels a frame")


@pytest.mark.parametrize("side", [8000, 100_000])
def test_a_still_that_claims_a_huge_image(tmp_path, side):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    assert refusal(tmp_path / "a.png").endswith("pixels a frame")


def test_a_volume_that_claims_a_huge_image(tmp_path):
    data = bytearray(f.write_volume(tmp_path / "t2.nii").read_bytes())
    data[42:48] = struct.pack("<3h", 2000, 2000, 2000)
    (tmp_path / "t2.nii").write_bytes(data)
    assert refusal(tmp_path / "t2.nii").endswith("voxels")


def test_a_volume_far_shorter_than_it_claims_is_refused_unread(tmp_path):
    header = "NRRD0004\ntype: short\ndimension: 3\nsizes: 90 90 90\nendian: little\nencoding: raw"
    (tmp_path / "never chosen.nrrd").write_text(f"{header}\n\n0000")
    assert "truncated" in refusal(tmp_path / "never chosen.nrrd")


def test_a_header_of_endless_items_is_refused(tmp_path, monkeypatch):
    (path,) = f.write(tmp_path, f.slices()[:1])
    sequence = b"\x08\0\x10\x11SQ\0\0\xff\xff\xff\xff" + b"\xfe\xff\0\xe0\0\0\0\0" * 999
    path.write_bytes(path.read_bytes().replace(b"\x10\0\x10\0PN", sequence))
    monkeypatch.setattr(limits, "HEADER_ELEMENTS", 500)
    assert refusal(path).endswith("500 elements in its header")


def test_a_volume_cannot_point_at_another_file(tmp_path):
    f.write_volume(tmp_path / "t2.mhd").rename(tmp_path / "t2.mha")
    assert "voxels in another file" in refusal(tmp_path / "t2.mha")


def packed(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def test_archives_open_inside_archives_but_not_without_end(tmp_path):
    f.write(tmp_path / "in", f.slices(block=LARGER, **T2, ImageComments="x"))
    data = f.zipped(tmp_path / "a.zip", tmp_path / "in").read_bytes()
    for _ in range(limits.ARCHIVE_DEPTH - 1):
        data = packed(**{"inner.zip": data})
    (tmp_path / "a.zip").write_bytes(data)
    assert_holds(*open_paths([tmp_path / "a.zip"]).studies[0].series, block=LARGER)
    (tmp_path / "a.zip").write_bytes(packed(**{"inner.zip": data}))
    assert refusal(tmp_path / "a.zip").endswith("archives inside one another")


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("FILES", "4 files"),
        ("UNPACKED_FILE_BYTES", "4 bytes in one unpacked file"),
        ("UNPACKED_ARCHIVE_BYTES", "4 bytes when unpacked"),
    ],
)
def test_an_archive_past_a_limit_is_refused_whole(tmp_path, monkeypatch, limit, cause):
    f.write(tmp_path / "in", f.slices(**T2))
    monkeypatch.setattr(limits, limit, 4)
    assert refusal(f.zipped(tmp_path / "in.zip", tmp_path / "in")).endswith(cause)


def test_a_folder_of_too_many_files_is_refused(tmp_path, monkeypatch):
    f.write(tmp_path, f.slices(**T2))
    monkeypatch.setattr(limits, "FILES", 4)
    assert refusal(tmp_path) == "has more than the limit of 4 files"


def test_a_deflated_file_is_inflated_only_so_far(tmp_path, monkeypatch):
    image = f.slices(0, LARGER)[0]
    image.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    monkeypatch.setattr(limits, "BYTES_IN_MEMORY", 2000)
    assert refusal(*f.write(tmp_path, [image])).endswith("bytes when inflated")


def test_nothing_of_an_archive_lands_on_disk(tmp_path, monkeypatch):
    volume = f.write_volume(tmp_path / "t2.nii").read_bytes()
    members = {"../escaped/t2.nii": volume, f"{tmp_path}/absolute/t2.nii": volume[:-99]}
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.zip").write_bytes(packed(**members))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = set(tmp_path.rglob("*"))
    opened = open_paths([tmp_path / "in" / "a.zip"])
    assert_holds(*opened.studies[0].series)
    assert len(opened.skipped) == 1
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")
def test_link_loops_end_and_pipes_are_not_waited_on(tmp_path):
    f.write(tmp_path / "a", f.slices(**T2))
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    os.mkfifo(tmp_path / "pipe")
    opened = open_paths([tmp_path])
    assert_holds(*opened.studies[0].series)
    assert set(f.reasons(opened)) == {"up", "self", "pipe"}
