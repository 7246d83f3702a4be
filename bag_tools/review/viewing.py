"""The routes that show things: the page, an item, any frame, and the pictures."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, request

from bag_tools.report.cards import strongest
from bag_tools.report.objects import Sighting
from bag_tools.report.scenes import Picture, Rectangle, Scene, View, marks_of
from bag_tools.report.templating import environment
from bag_tools.review.catalog import Catalog
from bag_tools.review.near_misses import MAX_NEAR_MISSES
from bag_tools.review.pictures import Pictures
from bag_tools.runs.record import FrameRecord
from bag_tools.sources.source import printable

READ_AHEAD = 6
"""Frames of a video that are read with the one that is asked for, as seeking is slow."""
UNKNOWN_SIZE_WH = (640, 360)
_KEEP = "private, max-age=3600"
_TEMPLATES = environment(Path(__file__).with_name("templates"))
_VIEWS: Any = _TEMPLATES.get_template("views.html").module


def viewing_routes(catalog: Catalog) -> Blueprint:
    routes, pictures = Blueprint("viewing", __name__), Pictures(catalog.run)
    threshold, series = catalog.run.config.threshold, catalog.timeline.series

    # The page opens on the strongest event, and opening a long recording takes a while.
    for first in strongest(catalog.store.events)[:1]:
        pictures.request([catalog.footage.record(first.source, first.peak_index)])

    def frame_at(source: int, position: int) -> FrameRecord:
        return catalog.frame(source, position) or abort(404, "There is no such frame.")

    def views(record: FrameRecord, scene: Scene) -> tuple[View, View]:
        """The whole frame and the close-up, which are cut from one picture."""
        whole = Rectangle(0, 0, *(record.size_wh if all(record.size_wh) else UNKNOWN_SIZE_WH))
        position = series[record.source].position(record.index)
        picture = Picture(f"pictures/{catalog.sources[record.source]}/{position}", whole)
        return View(scene, whole, picture), View(scene, scene.close_up(whole[2:]), picture)

    def stage(record: FrameRecord, sighting: Sighting | None) -> str:
        middle = Sighting("", 0, [side / 2 for side in record.size_wh] * 2)
        scene = (sighting or middle).scene(record, threshold)
        drawn = [
            label.box_xyxy
            for label in catalog.store.logged().values()
            if label.origin == "drawn"
            if label.real and (label.source, label.index) == (record.source, record.index)
        ]
        scene = replace(scene, marks=[*scene.marks, *marks_of("drawn", drawn, scene.centre)])
        if "x" in request.args:
            x, y = (request.args.get(axis, 0, int) for axis in "xy")
            scene = replace(scene, centre=Rectangle(x, y, 0, 0))
        whole, close_up = views(record, scene)
        path = next(s.path for s in catalog.run.sources if s.name == record.source)
        return _render("stage.html", whole=whole, close_up=close_up, path=printable(str(path)))

    @routes.get("/")
    def page() -> str:
        name = printable(catalog.run.path.resolve().name)
        return _render("review.html", catalog=catalog, name=name, max_near_misses=MAX_NEAR_MISSES)

    @routes.get("/views.css")
    def style() -> Response:
        return Response(_render("views.css"), mimetype="text/css")

    @routes.get("/items")
    def items() -> dict[str, Any]:
        return {
            "sources": [{"name": name, "frames": len(own.at)} for name, own in series.items()],
            "items": [catalog.row(item) for item in catalog.items.values()],
        }

    @routes.get("/item")
    def item() -> dict[str, Any]:
        chosen = catalog.item(request.args["key"]) or abort(404, "There is no such item.")
        sighting = chosen.sighting
        record = catalog.footage.record(sighting.source, sighting.index)
        around = catalog.footage.around(sighting.source, sighting.index)
        pictures.request([record, *around])
        strip = [views(other, sighting.scene(other, threshold))[1] for other in around]
        return {
            "stage": stage(record, sighting),
            "facts": _VIEWS.facts(chosen.facts),
            "strip": _VIEWS.strip(strip),
            "positions": [series[other.source].position(other.index) for other in around],
        }

    @routes.get("/frames/<int:source>/<int:position>")
    def frame(source: int, position: int) -> dict[str, str]:
        record, chosen = frame_at(source, position), catalog.item(request.args.get("key", ""))
        start = position - position % READ_AHEAD
        block = (catalog.frame(source, other) for other in range(start, start + READ_AHEAD))
        pictures.request([record] if record.name else [other for other in block if other])
        return {"stage": stage(record, chosen.sighting if chosen else None)}

    @routes.get("/timelines/<int:source>")
    def timeline(source: int) -> dict[str, Any]:
        name = frame_at(source, 0).source
        chart = catalog.timeline.chart(name, threshold, catalog.store.events)
        return {"chart": _VIEWS.chart(chart), "places": chart.x.percent(series[name].at).tolist()}

    @routes.get("/pictures/<int:source>/<int:position>")
    def picture(source: int, position: int) -> Response:
        (jpeg,) = pictures.request([frame_at(source, position)])
        content = jpeg.result() or abort(404, "The frame cannot be read.")
        return Response(content, mimetype="image/jpeg", headers={"Cache-Control": _KEEP})

    return routes


def _render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)
