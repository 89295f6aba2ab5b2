"""DICOM files give the pixels that were put in, and nothing about the patient."""

import gzip
import io
import logging
import shutil
import sys
import traceback
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image

import benchmark
from databases.decoding import read_size
from databases.errors import DataError
from databases.images import read_image
from databases.phantom import draw_phantom

pydicom = pytest.importorskip("pydicom", reason="the extra `dicom` is not installed")
uid = pydicom.uid
PATIENT = "Zzyzx"
SAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"


def write(path, pixels, space="RGB", syntax=uid.ExplicitVRLittleEndian, frame=None, **elements):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    dataset.PatientName = dataset.PatientID = PATIENT
    dataset.set_pixel_data(pixels, space, elements.pop("bits", 8 * pixels.itemsize))
    dataset.file_meta.TransferSyntaxUID = syntax
    if frame:
        dataset.PixelData = pydicom.encaps.encapsulate([frame], fragments_per_frame=3)
        dataset["PixelData"].VR = "OB"
    dataset.update(elements)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return Path(path)


def jpeg(pixels, **options):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "JPEG", **options)
    return content.getvalue()


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.ImplicitVRLittleEndian, None),
        (uid.DeflatedExplicitVRLittleEndian, None),
        (uid.JPEGLosslessSV1, lambda pixels: imagecodecs.jpeg8_encode(pixels, lossless=True)),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEG2000Lossless, lambda p: imagecodecs.jpeg2k_encode(p, codecformat="J2K")),
    ],
)
def test_lossless_files_give_their_pixels(eye, syntax, encode):
    for space, pixels in (("RGB", eye.image), ("MONOCHROME2", eye.image[..., 1].copy())):
        path = write("a", pixels, space, syntax, encode and bytes(encode(pixels)))
        assert (read_image(path) == np.atleast_3d(pixels)).all()
        assert read_size(path) == pixels.shape[1::-1]


@pytest.mark.parametrize("space", ["YBR_FULL_422", "YBR_FULL", "RGB", "MONOCHROME2"])
def test_a_jpeg_inside_gives_the_pixels_of_that_jpeg(eye, space):
    pixels = eye.image[..., 1] if space == "MONOCHROME2" else eye.image
    Path("a.jpg").write_bytes(frame := jpeg(pixels))
    stated = {"PhotometricInterpretation": space}
    path = write("a", pixels, space.replace("_422", ""), uid.JPEGBaseline8Bit, frame, **stated)
    assert np.array_equal(read_image(path), read_image("a.jpg"))


def test_planes_depths_and_inverted_grey(eye):
    planes = np.moveaxis(eye.image, 2, 0).tobytes()
    path = write("a", eye.image, PlanarConfiguration=1, PixelData=planes)
    assert np.array_equal(read_image(path), eye.image)
    grey = eye.image[..., 1]
    deep = grey.astype(np.uint16) * 16
    for pixels, space, bits in [
        (255 - grey, "MONOCHROME1", 8),
        (deep, "MONOCHROME2", 12),
        (4095 - deep, "MONOCHROME1", 12),
        (deep.astype(np.int16) - 2048, "MONOCHROME2", 12),
    ]:
        assert np.array_equal(read_image(write("a", pixels, space, bits=bits))[..., 1], grey)


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_a_palette_gives_its_colours(eye, depth):
    indexed = Image.fromarray(eye.image).quantize()
    palette = np.resize(indexed.getpalette(), (256, 3)) * (np.iinfo(depth).max // 255)
    tables = {}
    for colour, table in zip(("Red", "Green", "Blue"), palette.astype(depth).T, strict=True):
        tables[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 8 * table.itemsize]
        tables[f"{colour}PaletteColorLookupTableData"] = table.tobytes()
    path = write("a", np.asarray(indexed), "PALETTE COLOR", **tables)
    assert np.array_equal(read_image(path), indexed.convert("RGB"))


def test_the_unused_bits_of_12_in_16_do_not_count(eye):
    deep = eye.image.astype(np.uint16) * 16
    path = write("a", deep, bits=12, PixelData=(deep | 0x8000).tobytes())
    assert np.array_equal(read_image(path), eye.image)


def test_ybr_becomes_rgb(eye):
    ybr = np.asarray(Image.fromarray(eye.image).convert("YCbCr"))
    assert np.abs(read_image(write("a", ybr, "YBR_FULL")).astype(int) - eye.image).max() <= 3


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name",
    [
        *("SC_jpeg_no_color_transform", "SC_rgb_dcmtk_+eb+cr", "SC_rgb_dcmtk_+eb+cy+np"),
        *("SC_rgb_jpeg_app14_dcmd", "SC_rgb_jpeg_lossy_gdcm", "SC_ybr_full_422_uncompressed"),
        *("SC_rgb_rle", "SC_rgb_small_odd_big_endian", "examples_jpeg2k"),
    ],
)
def test_other_programs_files_agree_with_pydicom(name):
    path = SAMPLES / f"{name}.dcm"
    assert np.abs(read_image(path).astype(int) - pydicom.dcmread(path).pixel_array).max() <= 1


def test_files_without_a_preamble_and_zipped_ones(eye):
    dataset = pydicom.dcmread(path := write("a", eye.image, syntax=uid.ImplicitVRLittleEndian))
    Path("a.dcm.gz").write_bytes(gzip.compress(path.read_bytes()))
    pydicom.Dataset(dict(dataset.items())).save_as("bare", implicit_vr=True)
    assert b"DICM" not in Path("bare").read_bytes()[:132]
    for name in ("a.dcm.gz", "bare"):
        assert np.array_equal(read_image(name), eye.image)


def test_what_cannot_be_read_is_named(eye, monkeypatch):
    frame = jpeg(eye.image)
    cases = {
        "2 frames": write("a", np.stack([eye.image] * 2)),
        "100 megapixels": write("b", eye.image, Rows=20_000, Columns=20_000),
        "colour space": write("c", eye.image, PhotometricInterpretation="CMYK"),
        "compression": write("d", eye.image, syntax=uid.MPEG2MPML, frame=frame),
        "cut short": write("e", eye.image, syntax=uid.JPEGBaseline8Bit, frame=frame[:2000]),
        "without a picture": SAMPLES / "reportsi.dcm",
        "unpacks to over": write("f", eye.image, syntax=uid.DeflatedExplicitVRLittleEndian),
    }
    monkeypatch.setattr("databases.decoding.MAX_BYTES", 50_000)
    for cause, path in cases.items():
        with pytest.raises(DataError, match=f"{path.name} .*{cause}"):
            read_image(path)


def test_a_damaged_file_tells_nothing_of_the_patient(eye, caplog, recwarn):
    caplog.set_level(logging.DEBUG)
    whole = write("a", eye.image[:8, :8]).read_bytes()
    refused = 0
    for at in range(132, len(whole) - 190):
        for content in (whole[:at], whole[:at] + b"\x7e" + whole[at + 1 :]):
            Path("b").write_bytes(content)
            try:
                read_image("b")
            except DataError as error:
                refused += 1
                assert PATIENT not in "".join(traceback.format_exception(error))
    assert refused > 300
    rle = write("c", eye.image, syntax=uid.RLELossless, frame=PATIENT.encode() * 40)
    with pytest.raises(DataError, match="damaged"):
        read_image(rle)
    assert not caplog.records
    assert not recwarn


def test_without_pydicom_the_error_names_the_extra(eye, monkeypatch):
    path = write("a.dcm", eye.image)
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(DataError, match=r"a\.dcm .*vesselbench\[dicom\]"):
        read_image(path)


def test_an_exported_folder_is_segmented_as_its_pngs_are(cli):
    image = draw_phantom(1).image
    image[2:8, 2:20:2] = 255  # stands for a name that is burnt in
    names = {"x.DCM": "x", "DICOM/IM0001": "DICOM/IM0001", "1.2.840.5": "1.2.840.5"}
    for name in (*names, "DICOMDIR"):
        write(f"photos/{name}", image)
    Path("photos/z.dcm.gz").write_bytes(gzip.compress(Path("photos/x.DCM").read_bytes()))
    Image.fromarray(image).save("photos/same.png")
    Path("photos/README").write_text("no picture")
    said = cli("segment", "photos", "--out", "out", "--save", "all", "--jobs", 1)
    assert "5 done, 0 flagged, 0 failed" in said.out
    for name in (*names.values(), "z"):
        assert Path(f"out/masks/{name}.png").read_bytes() == Path("out/masks/same.png").read_bytes()
        assert not read_image(f"out/overlays/{name}.png")[:8, :20].any()
    written = [path.read_bytes() for path in Path("out").rglob("*") if path.is_file()]
    assert PATIENT.encode() not in b"".join([*written, said.out.encode(), said.err.encode()])


def test_reports_and_indexes_beside_the_photographs_are_passed_over(cli, eye):
    write("photos/IM1", eye.image)
    kinds = (uid.EncapsulatedPDFStorage, uid.RawDataStorage, uid.MediaStorageDirectoryStorage)
    for name, kind in zip(("report.dcm", "1.2.3", "DIRFILE"), kinds, strict=True):
        document = pydicom.Dataset()
        document.update({"SOPClassUID": kind, "SOPInstanceUID": "1.2.3", "PatientName": PATIENT})
        document.save_as(f"photos/{name}", implicit_vr=True, enforce_file_format=False)
    for name in ("reportsi.dcm", "waveform_ecg.dcm", "dicomdirtests/DICOMDIR"):
        shutil.copy(SAMPLES / name, "photos")
    command = ("segment", "photos", "--out", "out", "--method", "bankhead", "--jobs", 1)
    said = cli(*command)
    assert "1 done, 0 flagged, 0 failed" in said.out
    assert "DICOM without a picture (6)" in said.err
    Path("photos/IM2").write_bytes(Path("photos/IM1").read_bytes()[:400])
    assert "IM2" in cli(*command, fails=True).err  # a photograph that is cut short is no report


def test_no_overlay_shows_a_picture_without_a_fov(cli):
    screen = np.full((200, 300, 3), (90, 60, 40), np.uint8)
    cv2.putText(screen, PATIENT, (20, 100), cv2.FONT_HERSHEY_SIMPLEX, 2, (255, 255, 255), 6)
    write("screen", screen)
    cli("segment", "screen", "--out", "out", "--save", "overlays", "--jobs", 1)
    unmarked = read_image("out/masks/screen.png") == 0
    assert unmarked.mean() > 0.5
    assert not read_image("out/overlays/screen.png")[unmarked].any()


def test_a_database_may_hold_dicom_without_suffixes(folder_db):
    for path in list((folder_db / "images").iterdir()):
        write(path.with_suffix(""), read_image(path))
        path.unlink()
    assert benchmark.run(folder_db, "nguyen", jobs=1).images[0] == 4
