"""The review page in a real browser."""

import shutil
from pathlib import Path

import pytest
from browsing import LAYOUT, MARKUP, reviewing
from large_run import write_large_run
from playwright.sync_api import expect
from recordings import drive, write_images

from bag_tools.runs.folder import Run
from bag_tools.runs.verdicts import parse_verdicts, read_labels

EVENTS = Path("run/events.csv")
RELEASED = Path(__file__).parents[2] / "released" / "version_1"
expect.set_options(timeout=60_000)


def shows(page, number):
    expect(page.locator("#title")).to_have_text(f"Event {number}")
    expect(page.locator("#stage")).to_have_attribute("data-key", f"event-{number}")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def drag(page, box_xyxy):
    """In pixels of the frame, which is 320 wide."""
    scene = page.locator("#stage .whole .scene").bounding_box()
    x1, y1, x2, y2 = (value * scene["width"] / 320 for value in box_xyxy)
    page.mouse.move(scene["x"] + x2, scene["y"] + y2)
    page.mouse.down()
    page.mouse.move(scene["x"] + x1, scene["y"] + y1)
    page.mouse.up()


def picture_width(page):
    return page.locator("#stage .whole img").evaluate(
        "(i) => i.decode().then(() => i.naturalWidth)"
    )


def test_nothing_is_lost_by_undoing_reloading_or_killing_the_server(run, browse):
    with reviewing("run") as (server, address):
        page = browse(address)
        shows(page, 1)
        assert picture_width(page) == 320 and page.locator("#strip img").count() >= 4
        press(page, "y", "n", "y")
        expect(page.locator("#progress")).to_have_text("3 of 3 events judged")
        assert parse_verdicts(EVENTS) == {1: True, 3: False, 2: True}

        page.fill("#position", "22")
        expect(page.locator("#stage .caption")).to_contain_text("frame 22 at")
        for count, box in enumerate([(100, 110, 140, 150), (10, 10, 50, 50)], 1):
            drag(page, box)
            expect(page.locator("#stage .whole .drawn:not(.pending)")).to_have_count(count)
        page.reload()
        shows(page, 2)
        press(page, "u")
        expect(page.locator("#status")).to_have_text("Saved")
        server.kill()
        server.wait()
        press(page, "n")
        expect(page.locator("#problem")).to_contain_text("Not saved. The server does not answer")
        expect(page.locator("#verdict")).to_have_text("✓ hazard")

    *events, drawn = read_labels(run)
    assert {label.event: label.real for label in events} == {1: True, 2: True, 3: False}
    assert (drawn.origin, drawn.index) == ("drawn", 22)
    assert drawn.box_xyxy == pytest.approx((100, 110, 140, 150), abs=1)
    with reviewing("run") as (_, again):
        page = browse(again)
        expect(page.locator("#progress")).to_have_text("3 of 3 events judged")
        page.select_option("#kind", "drawn")
        expect(page.locator("#title")).to_have_text("Drawn box")
        press(page, "x")
        expect(page.locator("#title")).to_have_text("Nothing to judge")
        assert len(read_labels(run)) == 3
        press(page, "u")
        expect(page.locator("#title")).to_have_text("Drawn box")
    assert again.split("/")[-2] != address.split("/")[-2] and len(read_labels(run)) == 4


def test_two_tabs_do_not_overwrite_each_other(run, serve, browse):
    address = serve(run)
    one, two = browse(address), browse(address)
    shows(one, 1), shows(two, 1)
    two.route("**/labels?*", lambda route: route.fulfill(json={}))  # It has not heard of changes.
    press(one, "y")
    shows(one, 3)
    press(two, "n")
    expect(two.locator("#problem")).to_contain_text("changed meanwhile")
    two.unroute("**/labels?*")
    expect(two.locator("#verdict")).to_have_text("✓ hazard")
    press(two, "ArrowRight", "n")
    expect(one.locator("#verdict")).to_have_text("✗ no hazard")
    assert parse_verdicts(EVENTS) == {1: True, 3: False}

    press(two, "ArrowLeft", "ArrowLeft", "n")
    shows(two, 3)
    expect(two.locator("#list a").first).to_contain_text("no hazard")
    press(one, "u")
    expect(one.locator("#problem")).to_contain_text("changed meanwhile")
    assert parse_verdicts(EVENTS) == {1: False, 3: False}


def test_a_spreadsheet_may_save_while_the_page_is_open(run, serve, browse):
    page = browse(serve(run))
    shows(page, 1)
    EVENTS.write_text("note;event;verdict\nwet;1;\nask Ann;2;nein\n")
    press(page, "y")
    expect(page.locator("#progress")).to_have_text("2 of 3 events judged")
    assert EVENTS.read_text() == "note;event;verdict\nwet;1;yes\nask Ann;2;nein\n"
    EVENTS.write_text("note;event;verdict\nwet;1;\nask Ann;2;nein\n")
    page.click("#erased >> text=Restore")
    expect(page.locator("#erased")).to_be_hidden()
    assert parse_verdicts(EVENTS) == {1: True, 2: False}
    EVENTS.write_text("event,verdict\n1,perhaps\n")
    press(page, "n")
    expect(page.locator("#problem")).to_contain_text("line 2: 'perhaps' is no verdict")
    assert EVENTS.read_text() == "event,verdict\n1,perhaps\n"


def test_the_list_is_sorted_and_filtered_and_offers_near_misses(run, serve, browse):
    page = browse(serve(run))
    titles = page.locator("#list a > :first-child")
    expect(titles).to_have_text(["Event 1", "Event 3", "Event 2"])
    page.select_option("#order", "time")
    page.select_option("#judged", "null")
    expect(titles).to_have_text(["Event 1", "Event 2", "Event 3"])
    press(page, "y")
    expect(titles).to_have_text(["Event 2", "Event 3"])
    press(page, "u")
    shows(page, 1)
    page.click("#timeline [title='Event 3']")
    shows(page, 3)
    page.select_option("#kind", "near_miss")
    expect(page.locator("#facts")).to_contain_text("Stopped bythreshold")
    expect(titles).to_have_text(["Near miss"])
    press(page, "y")
    expect(page.locator("#verdict")).to_have_text("✓ hazard")
    (label,) = read_labels(run)
    assert (label.origin, label.box_xyxy, label.real) == ("near_miss", (270, 140, 300, 170), True)


def test_hostile_names_stay_text_and_fit_a_phone(ovood, serve, browse):
    photos = write_images(Path(f"{MARKUP}photos"), drive(1), [f"{MARKUP}\"'.png"])
    more = write_images(Path("more"), drive(1, visible=()))
    ovood("detect", photos, more, "--out", MARKUP, "--set", f"prompts={MARKUP}/script> red")
    page = browse(serve(Run(MARKUP)), 360)
    shows(page, 1)
    expect(page.locator("#timeline")).to_contain_text(f"{MARKUP}photos")
    for part in ("h1", "#facts", "#list", "#stage .caption", "#source"):
        assert MARKUP in page.inner_text(part)
    assert page.locator("script").count() == 1 and page.locator("[onerror]").count() == 0
    assert page.evaluate(LAYOUT) == []
    shutil.rmtree(more)
    page.select_option("#source", "1")
    expect(page.locator("#stage .gone")).to_be_visible()


def test_another_page_cannot_use_the_address_even_with_its_token(run, serve, browser):
    address, other = serve(run), serve(run)
    page = browser.new_page()
    assert page.goto(address.removesuffix("token/")).status == 403
    page.route(other, lambda route: route.fulfill(body="another page", content_type="text/html"))
    page.goto(other)
    body = '{"changes": [{"key": "event-1", "real": true, "was": null}]}'
    post = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).catch(() => 0)"
    page.evaluate(post, [f"{address}labels", body])
    assert page.goto(address, referer=other).status == 200
    page.close()
    assert read_labels(run) == []


def test_a_run_of_version_1_can_be_reviewed(tmp_path, serve, browse):
    released = shutil.copytree(RELEASED, tmp_path / "released")
    manifest = released / "drive_run" / "manifest.json"
    manifest.write_text(manifest.read_text().replace("FOLDER", str(released)))
    (manifest.parent / "events.csv").write_text("event,verdict\n")
    page = browse(serve(Run(manifest.parent)))
    expect(page.locator("#stage .whole .focus")).to_have_count(1)
    assert picture_width(page) > 0
    press(page, "n")
    expect(page.locator("#status")).to_have_text("Saved")
    assert [label.real for label in read_labels(Run(manifest.parent))] == [False]


def test_with_10000_events_the_page_stays_small_and_a_step_asks_for_little(tmp_path, serve, browse):
    """benchmarks/review.py takes the times."""
    run = Run(write_large_run(tmp_path / "run", 10_000, frames=500))
    page = browse(serve(run))
    expect(page.locator("#count")).to_have_text("1 of 10,000 listed")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    press(page, "y", "ArrowRight", "n")
    expect(page.locator("#count")).to_have_text("4 of 10,000 listed")
    assert page.locator("*").count() < 2000 and not any(url.endswith("/items") for url in asked)
    assert sorted(parse_verdicts(run.path / "events.csv").values()) == [False, True]
