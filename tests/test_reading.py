"""Files as users bring them give the frames that a player would show."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import GREEN, RED, encode, lossless, paint, save_frames

from coseg import InputError, UsageError
from coseg.media.discover import discover, frame_names, in_order, name_sources
from coseg.media.frames import read_frames
from coseg.media.scan import scan
from coseg.media.source import Source
from coseg.options import Options
from coseg.pipeline.chunks import choose_frames, plan_chunks

CLEAN = paint([(RED, 4, range(12)), (GREEN, 26, range(3, 9))])


def read(path):
    (source,) = discover([path]).sources
    found = scan(source)
    source = Source(source.kind, source.path, source.files, found.white)
    return found, list(read_frames(source, found.frames))


def assert_like(pictures, expected, levels=5):
    assert np.shape(pictures) == np.shape(expected)
    errors = np.subtract(pictures, expected, dtype=float)
    blocks = errors.reshape(len(errors), errors.shape[1] // 8, 8, -1, 8, 3).mean((2, 4))
    assert np.abs(blocks).mean((1, 2, 3)).max() < levels


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.MOV", "libx264", "yuv420p"),
        ("a.mkv", "libx264", "yuv420p10le"),
        ("a.webm", "libvpx-vp9", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("alpha.mkv", "ffv1", "bgra"),
        ("sp ace é 犬 %d : 'q\" <b>.mp4", "libx264", "yuv420p"),
    ],
)
def test_containers_and_pixel_formats(tmp_path, name, codec, pix_fmt):
    encode(tmp_path / name, CLEAN, codec, pix_fmt)
    found, pictures = read(tmp_path)
    assert_like(pictures, CLEAN)
    assert found.frames["time"] == pytest.approx(np.arange(12) / 10)
    assert not found.damage


def test_gif(tmp_path):
    first, *others = map(Image.fromarray, CLEAN)
    first.save(tmp_path / "a.gif", save_all=True, append_images=others, duration=100)
    assert_like(read(tmp_path)[1], CLEAN)


def test_tags_that_are_not_utf8(tmp_path):
    path = encode(tmp_path / "a.avi", CLEAN, "mjpeg", "yuvj420p", metadata={"title": "cafXX"})
    path.write_bytes(path.read_bytes().replace(b"cafXX", b"caf\xe9\xff"))
    assert_like(read(path)[1], CLEAN)


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirror_tags(tmp_path, degrees, mirrored):
    encode(tmp_path / "a.mp4", CLEAN, prepare=lambda _, stream: stream.set_display_rotation(degrees, hflip=mirrored))
    shown = np.rot90(CLEAN, degrees // 90, (1, 2))
    assert_like(read(tmp_path)[1], shown[:, :, ::-1] if mirrored else shown)


def test_exif_orientation_and_capitals(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    save_frames(tmp_path, np.rot90(CLEAN, 1, (1, 2)), "{}.JPG", exif=exif, quality=95)
    assert_like(read(tmp_path)[1], CLEAN)


def test_non_square_pixels(tmp_path):
    def stretch(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    encode(tmp_path / "a.mp4", CLEAN[:, :, ::2], prepare=stretch)
    assert_like(read(tmp_path)[1], CLEAN, 8)


def test_frames_are_chosen_by_true_time(tmp_path):
    times = [0, 40, 80, 500, 540, 1000, 1100, 1900, 2000, 2040, 2500, 3000]
    path = encode(tmp_path / "a.mkv", CLEAN, stamps=[7000 + time for time in times])
    found, pictures = read(path)
    assert_like(pictures, CLEAN)
    assert found.frames["time"] * 1000 == pytest.approx(times)
    for options, numbers in (({"fps": 1}, [0, 5, 8, 11]), ({"start": 0.5, "end": 2}, [3, 4, 5, 6, 7])):
        assert choose_frames(found.frames, Options(**options), Source("video", path))["number"].tolist() == numbers


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv", "a.avi"])
def test_any_frames_can_be_read_without_the_others(tmp_path, name):
    video = paint([(RED, 4, range(60)), (GREEN, 26, range(0, 60, 3))], 60)
    found, pictures = read(encode(tmp_path / name, video, options={"g": "8", "bf": "2"}))
    wanted = [3, 17, 18, 40, 59]
    assert np.array_equal(
        list(read_frames(Source("video", tmp_path / name), found.frames[wanted])), np.array(pictures)[wanted]
    )


def test_hdr_is_tone_mapped(tmp_path):
    def tag(_, stream):
        stream.codec_context.color_trc = 16

    reference_white = np.full((3, 48, 64, 3), round(0.58 * 255), np.uint8)  # 203 nits in PQ
    encode(tmp_path / "a.mkv", reference_white, pix_fmt="yuv420p10le", prepare=tag)
    assert np.min(read(tmp_path)[1]) > 230


@pytest.mark.parametrize(("mode", "suffix"), [("CMYK", "jpg"), ("RGBA", "png"), ("P", "png")])
def test_image_modes(tmp_path, mode, suffix):
    save_frames(tmp_path, CLEAN, "{}." + suffix, lambda image: image.convert(mode, palette=Image.Palette.ADAPTIVE))
    assert_like(read(tmp_path)[1], CLEAN)


@pytest.mark.parametrize("paged", [False, True])
def test_deep_grey_is_scaled_once(tmp_path, paged):
    frames = [np.full((32, 32), level, np.uint16) for level in (1000, 2000, 4000)]
    if paged:
        Image.fromarray(frames[0]).save(
            tmp_path / "a.tif", save_all=True, append_images=list(map(Image.fromarray, frames[1:]))
        )
    else:
        save_frames(tmp_path, frames)
    assert [picture[0, 0, 0] for picture in read(tmp_path)[1]] == [64, 128, 255]


@pytest.mark.parametrize("kind", ["grey.png", "colour.png", "colour.tif", "gray16le", "gbrp16le"])
def test_twelve_bits_in_sixteen_with_a_hot_pixel(tmp_path, kind):
    is_grey = kind.startswith("gr")
    expected = CLEAN[..., :1].repeat(3, -1) if is_grey else CLEAN
    deep = expected.astype(np.uint16) * 16
    deep[:, 46, 62] = 65535
    if "." in kind:
        for index, picture in enumerate(deep):
            cv2.imwrite(tmp_path / f"{index}_{kind}", picture[..., 0] if is_grey else picture[..., ::-1])
    else:
        encode(tmp_path / "a.mkv", deep, "ffv1", kind)
    assert np.abs(np.subtract(read(tmp_path)[1], expected, dtype=int))[:, :44].max() <= 1


@pytest.mark.parametrize(("size", "matrix"), [((1280, 720), "ITU709"), ((640, 480), "ITU601")])
@pytest.mark.parametrize("levels", ["LIMITED", "FULL"])
def test_untagged_colours_are_read_as_players_read_them(tmp_path, size, matrix, levels):
    green = av.VideoFrame.from_ndarray(np.full((size[1], size[0], 3), (30, 190, 30), np.uint8), "rgb24")
    planes = green.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=1 + (levels == "FULL"))
    header = f"YUV4MPEG2 W{size[0]} H{size[1]} F25:1 Ip A1:1 C420 XCOLORRANGE={levels}\nFRAME\n"
    (tmp_path / "a.y4m").write_bytes(header.encode() + planes.to_ndarray().tobytes())
    source = Source("video", tmp_path / "a.y4m")
    for longest in (None, 321):
        (picture,) = read_frames(source, scan(source).frames, longest)
        assert picture[100, 100].tolist() == pytest.approx((30, 190, 30), abs=2)
        assert picture[-1, -1].tolist() == pytest.approx((30, 190, 30), abs=2)


def test_interlaced_frames_have_no_combs(tmp_path):
    fields = np.full((16, 48, 96, 3), 40, np.uint8)
    for index, picture in enumerate(fields):
        picture[8:40, 4 * index : 4 * index + 24] = 220
    woven = fields[::2].copy()
    woven[:, 1::2] = fields[1::2, 1::2]
    found, pictures = read(encode(tmp_path / "a.mp4", woven, options={"flags": "+ildct+ilme", "crf": "5"}))
    assert found.frames["number"].tolist() == list(range(8))
    errors = [np.abs(np.subtract(pictures, fields[first::2], dtype=int))[:, 10:38].max() for first in (0, 1)]
    assert min(errors) < 20


@pytest.mark.parametrize(
    "names",
    [
        ["t_0", "t_0.25", "t_0.5", "t_1", "t_1.5", "t_10"],
        ["0s", "0.25s", "0.5s", "1.0s", "1.125s"],
        ["frame.2", "frame.9", "frame.11"],
        ["take1.2", "take1.9", "take1.10"],
        ["2024.5.9", "2024.5.11", "2024.11.1"],
    ],
)
def test_dots_in_numbered_names(names):
    files = [f"{name}.jpg" for name in names]
    assert list(in_order(files[::-1])) == files


def test_no_file_that_may_hold_pictures_is_passed_over_in_silence(tmp_path):
    for name in ("a.mj2", "b.xyz", "c.xyz"):
        encode(tmp_path / "clip.mp4", CLEAN).rename(tmp_path / name)
    first, *others = map(Image.fromarray, CLEAN)
    first.save(tmp_path / "d.webp", save_all=True, append_images=others, lossless=True)
    (tmp_path / "notes.txt").write_text("x")
    found = discover([tmp_path])
    assert [len(scan(source).frames) for source in found.sources] == [12, 12]
    (message,) = found.passed_over
    assert "b.xyz and 1 more" in message
    assert_like(read(tmp_path / "b.xyz")[1], CLEAN)


def test_size_changes_mid_stream(tmp_path):
    small, large = CLEAN[:5], CLEAN[5:].repeat(2, 1).repeat(2, 2)
    parts = [
        encode(tmp_path / "parts" / "a.ts", small).read_bytes(),
        encode(tmp_path / "parts" / "b.ts", large, pix_fmt="yuv444p").read_bytes(),
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    found, pictures = read(tmp_path / "a.ts")
    assert_like(pictures[:5], small)
    assert_like(pictures[5:], large)
    assert np.all(np.diff(found.frames["time"]) > 0)
    assert [chunk.shape for chunk in plan_chunks(None, "", found.frames, True)] == [(48, 64), (96, 128)]


def add_sound(container):
    sound = container.add_stream("aac", rate=8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 16000), np.float32), "fltp", "mono")
    frame.sample_rate = 8000
    return [*sound.encode(frame), *sound.encode()]


def test_sound_and_cover_art_are_passed_over(tmp_path):
    def add_others(container, _):
        cover = container.add_stream("mjpeg")
        cover.codec_context.width, cover.codec_context.height, cover.codec_context.pix_fmt = 200, 200, "yuvj420p"
        cover.disposition = av.stream.Disposition.attached_pic
        sound = add_sound(container)
        container.mux([*cover.encode(av.VideoFrame.from_ndarray(np.zeros((200, 200, 3), np.uint8), "rgb24")), *sound])

    encode(tmp_path / "a.mp4", CLEAN, prepare=add_others)
    found, pictures = read(tmp_path)
    assert_like(pictures, CLEAN)
    assert not found.damage


def test_natural_order_and_litter(tmp_path):
    save_frames(tmp_path, CLEAN, "shot_{}.png")
    for litter in ("._shot_1.png", ".DS_Store", "Thumbs.db", "notes.txt"):
        (tmp_path / litter).write_text("x")
    (save_frames(tmp_path / "out" / "masks" / "a", CLEAN).parents[1] / ".coseg").mkdir()
    assert np.array_equal(read(tmp_path)[1], CLEAN)


def test_names_that_clash(tmp_path):
    for name in ("a/clip.mp4", "b/clip.mp4", "c/x.mp4", "c/x.mov"):
        encode(tmp_path / name, CLEAN[:1])
    assert sorted(name_sources(discover([tmp_path]).sources)) == ["a_clip", "b_clip", "x_mov", "x_mp4"]
    assert frame_names(["1.jpg", "1.png", "2.png"]) == ["1_jpg", "1_png", "2"]


def test_camera_cards(tmp_path):
    for card in ("100", "101"):
        encode(tmp_path / card / "IMG_0001.AVI", CLEAN[:2], "mjpeg", "yuvj420p")
        save_frames(tmp_path / card, CLEAN[:3], "IMG_{}.JPG")
    found = discover([tmp_path])
    assert name_sources(found.sources) == ["100_IMG_0001", "101_IMG_0001"]
    assert len(found.passed_over) == 2 and "3 stills" in found.passed_over[0]


def test_each_file_is_read_once(tmp_path):
    path = encode(tmp_path / "a.mp4", CLEAN[:1])
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "b.mp4").symlink_to(path)
    assert len(discover([path, path, tmp_path]).sources) == 1


def test_images_of_several_sizes_suggest_photos(tmp_path):
    found, _ = read(save_frames(tmp_path, [CLEAN[0], CLEAN[0, :40]]))
    with pytest.raises(InputError, match="--photos"):
        choose_frames(found.frames, Options(), Source("images", tmp_path))


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_a_file_that_is_cut_off(tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 255, CLEAN.shape, np.uint8)
    path = encode(tmp_path / "whole" / name, noise, "mjpeg", "yuvj420p")
    whole = read(path)[1]
    if name == "a.mp4":
        with av.open(path) as source, av.open(tmp_path / name, "w", options={"movflags": "faststart"}) as target:
            stream = target.add_stream_from_template(source.streams.video[0])
            for packet in (packet for packet in source.demux() if packet.size):
                packet.stream = stream
                target.mux(packet)
        path = tmp_path / name
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    found, pictures = read(path)
    assert found.damage and 3 < len(pictures) < 9
    assert np.array_equal(pictures[:3], whole[:3])


def test_frames_keep_their_numbers_after_damage(tmp_path):
    path = encode(tmp_path / "a.avi", CLEAN, "mjpeg", "yuvj420p")
    with av.open(path) as container:
        lost = list(container.demux())[4]
    content = bytearray(path.read_bytes())
    start = content.index(bytes(lost), lost.pos)
    content[start : start + lost.size] = bytes(lost.size)
    path.write_bytes(content)
    found, pictures = read(path)
    assert found.damage and found.frames["number"].tolist() == [0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11]
    assert_like(pictures, np.delete(CLEAN, 4, axis=0))


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.avi", "mpeg4")])
def test_threads_change_no_scan_of_a_damaged_video(tmp_path, monkeypatch, name, codec):
    random = np.random.default_rng(0)
    path = encode(
        tmp_path / name, np.tile(CLEAN, (4, 1, 1, 1)) // 2 + random.integers(0, 99, CLEAN.shape[1:], np.uint8), codec
    )
    whole, damaged = path.read_bytes(), 0
    for start in random.integers(len(whole) * 0.3, len(whole) * 0.8, 12):
        path.write_bytes(whole[:start] + bytes(60) + whole[start + 60 :])
        scans = []
        for threads in (1, 4):
            monkeypatch.setattr(cv2, "getNumThreads", lambda threads=threads: threads)
            scans.append(scan(Source("video", path)))
        assert scans[0].frames.tobytes() == scans[1].frames.tobytes()
        assert scans[0].damage == scans[1].damage
        damaged += bool(scans[0].damage)
    assert damaged


def test_files_without_video_name_the_cause(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("minutes of the meeting")
    with av.open(tmp_path / "sound.mp4", "w") as container:
        container.mux(add_sound(container))
    for name, cause in (("empty", "is empty"), ("text", "not a video"), ("sound", "no video stream")):
        with pytest.raises(InputError, match=cause):
            read(tmp_path / f"{name}.mp4")


def test_only_local_media_is_read(tmp_path):
    with pytest.raises(UsageError, match="only local files"):
        discover(["https://example.invalid/a.mp4"])
    encode(tmp_path / "a.ts", CLEAN)
    playlists = {
        "list.mp4": "ffconcat version 1.0\nfile a.ts\n",
        "list.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n",
    }
    for name, text in playlists.items():
        (tmp_path / name).write_text(text)
        with pytest.raises(InputError, match="playlists are refused"):
            read(tmp_path / name)


def test_frames_over_the_limit_are_refused(tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W9000 H9000 F25:1 Ip A1:1 C420\nFRAME\n")
    for name in ("huge.png", "huge.y4m"):
        with pytest.raises(InputError, match="8192x8192"):
            read(tmp_path / name)


def test_chunks_end_at_cuts_and_skip_stillness(tmp_path):
    video = paint([(RED, 4, range(130))], 300)
    video[250:] = 200, 20, 200
    found, _ = read(lossless(tmp_path / "a.mkv", video))
    chunks = plan_chunks(None, "", found.frames, True)
    assert [(chunk.start, chunk.continues) for chunk in chunks] == [(0, False), (66, True), (250, False)]
    assert sum(len(chunk.shown) for chunk in chunks) == 300
    assert [len(chunk.rows) for chunk in chunks] == [66, 66, 1]


def test_a_light_that_is_switched_on_is_no_cut(tmp_path):
    video = np.random.default_rng(0).integers(20, 110, (1, 8, 8, 3), np.uint8).repeat(8, 1).repeat(8, 2).repeat(20, 0)
    video[10:] *= 2
    assert np.flatnonzero(read(lossless(tmp_path / "a.mkv", video))[0].frames["cut"]).tolist() == [0]
