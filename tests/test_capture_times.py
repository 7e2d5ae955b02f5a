import av
import pandas
import pytest
from PIL import ExifTags, Image
from scenes import RED, paint

import coseg
from coseg.media.discover import discover
from coseg.media.scan import scan

AS_24_A_SECOND = [0, 1 / 24, 2 / 24, 3 / 24]


def save_stills(folder, stamps):
    """A picture for each time of day; "" gives one with no stamp."""
    folder.mkdir(exist_ok=True)
    for index, (picture, stamp) in enumerate(zip(paint([(RED, 4, range(4))], 4), stamps, strict=True)):
        exif, (time, _, fraction) = Image.Exif(), stamp.partition(".")
        tags = exif.get_ifd(ExifTags.IFD.Exif)
        if time:
            tags[ExifTags.Base.DateTimeOriginal] = f"2024:05:06 {time}"
        if fraction:
            tags[ExifTags.Base.SubsecTimeOriginal] = fraction
        Image.fromarray(picture).save(folder / f"IMG_{index}.JPG", exif=exif, quality=95)
    return folder


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        (["07:00:00", "07:00:01", "08:00:00", "08:00:02"], [0, 1, 3600, 3602]),
        (["07:00:00.25", "07:00:00.5", "07:00:00.5", "07:00:01.000"], [0, 0.25, 0.5, 0.75]),
        (["07:00:00", "07:00:00", "07:05:00", "07:05:00"], [0, 0.5, 300, 300.5]),
        (["07:00:00", "", "07:00:02", "07:00:03"], AS_24_A_SECOND),
        (["07:00:00", "  :  :  ", "07:00:02", "07:00:03"], AS_24_A_SECOND),
        (["07:00:00"] * 4, AS_24_A_SECOND),
        (["07:00:00", "09:00:00", "08:00:00", "10:00:00"], AS_24_A_SECOND),
    ],
)
def test_stills_are_timed_by_their_stamps(tmp_path, stamps, times):
    (source,) = discover([save_stills(tmp_path, stamps)]).sources
    frames = scan(source).frames
    assert frames["time"] == pytest.approx(times, abs=1e-6) and frames["number"].tolist() == [0, 1, 2, 3]


def test_an_overlay_video_does_not_wait_hours_for_the_next_still(quick, tmp_path):
    stills = save_stills(tmp_path / "card", ["07:00:00", "07:00:00.5", "20:00:00", "23:00:00"])
    coseg.segment(stills, tmp_path / "out").export("video", tmp_path / "set")
    with av.open(tmp_path / "set" / "card.mp4") as container:
        assert [frame.time for frame in container.decode()] == [0, 0.5, 1.5, 2.5]


@pytest.mark.parametrize("photos", [False, True])
def test_each_picture_keeps_its_capture_time(quick, tmp_path, photos):
    stills = save_stills(tmp_path / "card", ["09:00:00", "07:00:00.5", "", "08:00:00"])
    result = coseg.segment(stills, tmp_path / "out", photos=photos)
    expected = ["2024-05-06T09:00:00", "2024-05-06T07:00:00.500000", "", "2024-05-06T08:00:00"]
    assert list(result.video("card").capture_times) == expected and result.video("card").captured == expected[0]
    result.export("csv", tmp_path / "csv")
    assert pandas.read_csv(tmp_path / "csv" / "objects.csv").captured.fillna("").tolist() == expected
