"""The report: as a file, and in a browser."""

import base64
import hashlib
import html
import io
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import arrowts
from arrowts import InputError, simulate
from arrowts.cli import app
from arrowts.report import entries, job, media
from tests.support import gallery
from tests.support.browser import launch_chromium
from tests.support.helpers import make_shaky_frames, make_skewed_series

SEEK_SCRIPT = "s => document.getAnimations().forEach(a => a.currentTime = s * a.effect.getTiming().duration)"
# At a fractional position a screenshot is shifted by up to a pixel, and can match another frame.
ALIGN_SCRIPT = """document.querySelectorAll('.player').forEach((player, index) => Object.assign(
    player.style, {position: 'fixed', left: 0, top: `${200 * index}px`, width: '240px', height: '182px'}))"""
MARKUP = '<img src="pixel.png" onerror="document.title=1">'
CLOSING_TAGS = "</style></script><script>document.title=2</script>\x1b[2J\udcff"


def run_report(*arguments, **settings):
    return CliRunner().invoke(app, ["report", *map(str, arguments)], **settings)


@pytest.mark.slow
def test_the_page_in_a_browser(tmp_path):
    markup_recording = arrowts.Recording(
        [
            *gallery.make_special_character_recording().channels[:3],
            arrowts.Channel(MARKUP, make_skewed_series(600), 100),
        ],
        notes=[MARKUP],
    )
    inputs = {
        MARKUP: markup_recording,
        "clip": make_shaky_frames()[::-1],
        "run 10": simulate.ar(0.5, 200),
        CLOSING_TAGS: [1, 2],
    }
    inputs |= {"run 9": make_skewed_series(300)[::-1]}
    with launch_chromium() as browser:
        report_entries = arrowts.report.write(
            inputs, out := tmp_path / "r.html", title=CLOSING_TAGS, pictures=2
        )
        page, requests, console_messages = browser.new_page(viewport={"width": 360, "height": 700}), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: console_messages.append(message.text))
        page.on("pageerror", console_messages.append)
        page.goto(out.as_uri())

        def get_names():
            return page.locator("#overview .name").all_inner_texts()

        def sort_by_column(column):
            page.locator("#overview").get_by_role("button", name=column).click()
            return get_names()

        escaped_title = r"</style></script><script>document.title=2</script>\x1b[2J\udcff"
        assert get_names() == [MARKUP, "clip", "run 10", escaped_title, "run 9"]
        assert page.title() == page.inner_text("h1") == escaped_title
        assert page.locator("#input-0 .name").all_text_contents() == [
            *gallery.SPECIAL_CHARACTER_NAMES[:3],
            MARKUP,
        ]
        assert page.locator("script").count() == 1

        by_score = [
            entry.name
            for entry in sorted((e for e in report_entries if e.verdict), key=lambda e: e.verdict.score)
        ]
        assert sort_by_column("Score") == [*by_score, escaped_title]
        assert sort_by_column("Score") == [*by_score[::-1], escaped_title]
        assert sort_by_column("File")[-3:] == ["clip", "run 9", "run 10"]

        assert page.inner_text("#input-1 .reason") == report_entries[1].verdict.reason
        y_positions = [
            page.locator(f"#input-1 {selector}").first.bounding_box()["y"]
            for selector in (".badge", ".reason", ".player", "img")
        ]
        assert y_positions == sorted(y_positions)
        widths = page.evaluate("[...document.images].map(i => i.naturalWidth && i.clientWidth)")
        assert len(widths) == sum(len(entry.pictures) for entry in report_entries) >= 8
        assert 300 <= min(widths) <= max(widths) <= 360
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        page.get_by_label("Pause").check()
        page.evaluate(ALIGN_SCRIPT)
        screenshots = []
        for fraction in (0.001, 0.999):
            page.evaluate(SEEK_SCRIPT, fraction)
            images = (Image.open(io.BytesIO(player.screenshot())) for player in page.locator(".player").all())
            screenshots.append([np.asarray(image.convert("L").resize((120, 91)), float) for image in images])
        animation, frames = report_entries[1].film, inputs["clip"]
        nearest = [
            [int(np.abs(frames - image).mean(axis=(1, 2)).argmin()) for image in pair] for pair in screenshots
        ]
        assert nearest == [[animation.first, animation.last], [animation.last, animation.first]]
        assert [url for url in requests if not url.startswith("data:")] == [out.as_uri()]
        assert console_messages == []


def test_invalid_file_does_not_abort_the_report(tmp_path):
    shutil.copy("data/sunspots.csv", tmp_path / "<b>x&.csv")
    (tmp_path / "bad\x1b.edf").write_text("junk")
    result = run_report(tmp_path, "--out", out := tmp_path / "r.html", "--json", "--jobs", 1, "--pictures", 0)
    valid_row, error_row = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, valid_row["score"]) == (
        1,
        pytest.approx(arrowts.direction("data/sunspots.csv").score),
    )
    assert "\x1b" not in error_row["error"] + result.stderr + (text := out.read_text())
    assert "&lt;b&gt;x&amp;.csv" in text
    assert "2 files: 1 forward, 1 failed" in text


def test_only_a_report_is_replaced_without_overwrite(tmp_path):
    arguments = ("data/sunspots.csv", "--pictures", 0, "--out", out := tmp_path / "r.html")
    out.write_text("mine")
    assert (run_report(*arguments).exit_code, out.read_text()) == (2, "mine")
    assert run_report(*arguments, "--overwrite").exit_code == 0
    assert run_report(out, *arguments, "--title", "Second").exit_code == 0
    assert "<h1>Second" in out.read_text()
    for invalid_arguments in (
        ("--out", tmp_path / "r.csv"),
        ("--out", tmp_path / "no/r.html"),
        ("--confidence", 2),
    ):
        assert run_report(*arguments, *invalid_arguments).exit_code == 2


def test_failed_write_preserves_the_existing_page(tmp_path, monkeypatch):
    arrowts.report.write("data/sunspots.csv", out := tmp_path / "r.html", pictures=0)
    before = out.read_bytes()

    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(job, "render_page", raise_disk_full)
    with pytest.raises(InputError, match="No space"):
        arrowts.report.write("data/sunspots.csv", out, pictures=0)
    assert (out.read_bytes(), list(tmp_path.iterdir())) == (before, [out])


def test_options_are_passed_to_direction(tmp_path):
    options = {"channels": ["Sim 3"], "start": 5, "order": 3}
    (entry,) = arrowts.report.write(gallery.EDF, tmp_path / "r.html", "mmd", pictures=0, **options)
    assert entry.verdict == arrowts.direction(gallery.EDF, "mmd", **options)
    for files, message in ((np.ones(50), "needs a name"), ({}, "nothing to report")):
        with pytest.raises(InputError, match=message):
            arrowts.report.write(files, tmp_path / "r.html")


def test_failed_figure_is_omitted_with_its_error(tmp_path, monkeypatch):
    monkeypatch.setattr(entries.plot, "lag_plot", lambda *_, **__: 1 / 0)
    (entry,) = arrowts.report.write({"flat": np.ones(100)}, out := tmp_path / "r.html")
    assert (entry.verdict.direction, len(entry.pictures)) == ("undecided", 1)
    omissions = re.findall("Not shown: (.{17})", out.read_text())
    assert omissions == ["channel &#39;0&#3", "ZeroDivisionError"]


def test_text_is_escaped_and_the_policy_hash_matches_the_script():
    page = job.render_page([entries.Entry(MARKUP, error=CLOSING_TAGS)] * 2, CLOSING_TAGS)
    (script,) = re.findall("<script>(.*?)</script>", page, re.DOTALL)
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'"
    )
    assert f'<meta http-equiv="Content-Security-Policy" content="{policy}">' in page
    assert "<img" not in page
    escaped_title = r"</style></script><script>document.title=2</script>\x1b[2J\udcff"
    assert html.unescape(re.search("<title>(.*)</title>", page)[1]) == escaped_title


def test_animation_seeks_in_a_long_video_and_limits_its_size():
    frames = np.broadcast_to((np.arange(5000) % 250).astype(np.uint8)[:, None, None], (5000, 720, 1280))
    animation = media.embed_animation(arrowts.Video(frames, 240), range(4000, 4240))
    stack = np.asarray(Image.open(io.BytesIO(base64.b64decode(animation.source.partition(",")[2]))))
    assert (animation.frames, animation.width, animation.seconds) == (40, 360, 1.0)
    np.testing.assert_allclose(
        stack[animation.height // 2 :: animation.height, 0, 0], np.arange(0, 240, 6), atol=1
    )
