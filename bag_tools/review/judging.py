"""The routes that read and change labels."""

import time
from typing import Any

import numpy as np
from flask import Blueprint, abort, request
from pydantic import BaseModel, FiniteFloat, StrictBool

from bag_tools.report.unlabelled import carried_notes
from bag_tools.review.catalog import Catalog, Item, state_of
from bag_tools.runs.verdicts.journal import Decision, Subject

MIN_SIDE_PX = 2


class Change(BaseModel):
    key: str
    real: StrictBool | None
    was: StrictBool | None
    """What the page showed. If that is out of date, the change is refused."""


class Changes(BaseModel):
    changes: list[Change]


class Drawing(BaseModel):
    box_xyxy: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


def judging_routes(catalog: Catalog) -> Blueprint:
    routes, store = Blueprint("judging", __name__), catalog.store

    def described(decisions: dict[str, Decision]) -> dict[str, Any]:
        loose = [d for key, d in decisions.items() if key not in catalog.items]
        return {
            "labels": {key: state_of(decision) for key, decision in decisions.items()},
            "items": [catalog.row(Item(d)) for d in loose if d.source in catalog.sources],
        }

    @routes.get("/labels")
    def labels() -> dict[str, Any]:
        if (stamp := store.stamp()) == request.args.get("stamp"):
            return {}
        decisions = store.decisions()
        return {"stamp": stamp, "notes": carried_notes(decisions.values()), **described(decisions)}

    @routes.post("/labels")
    def judge() -> dict[str, Any]:
        changes = Changes.model_validate(request.get_json()).changes
        with store.changing() as decisions:
            for change in changes:
                item, old = catalog.items.get(change.key), decisions.get(change.key)
                subject = (item.subject if item else old) or abort(404, "There is no such item.")
                if (old.real if old else None) not in (change.was, change.real):
                    abort(409, "It was changed meanwhile, in another tab or in events.csv.")
                if subject.origin == "drawn" and change.real is False:
                    abort(400, "A drawn box is a hazard. It can only be removed.")
                decisions[change.key] = subject.judged(change.real, time.time_ns())
        return described({change.key: decisions[change.key] for change in changes})

    @routes.post("/boxes/<int:source>/<int:position>")
    def draw(source: int, position: int) -> dict[str, Any]:
        record = catalog.frame(source, position) or abort(404, "There is no such frame.")
        corners = np.reshape(Drawing.model_validate(request.get_json()).box_xyxy, (2, 2))
        corners = np.sort(corners.clip(0, record.size_wh), axis=0).round(1)
        if (corners[1] - corners[0] < MIN_SIDE_PX).any():
            abort(400, f"A box needs {MIN_SIDE_PX} px a side inside the frame.")
        place = {
            "source": record.source,
            "index": record.index,
            "box_xyxy": corners.ravel().tolist(),
        }
        box = Subject.model_validate({"origin": "drawn", **place})
        with store.changing() as decisions:
            decisions[box.key] = box.judged(True, time.time_ns())
        return described({box.key: decisions[box.key]})

    return routes
