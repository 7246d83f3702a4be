"""Generated datasets in each layout."""

import json

import numpy as np
from fakes import scene
from PIL import Image

SIZE_WH = (320, 180)
CRATE, TYRE, STRAY = (40, 100, 80, 140), (200, 120, 216, 136), (120, 10, 150, 40)
"""The first two lie on the road, which starts at row 90."""
HANNS, KIDS = "02_Hanns_Klemm_Str_44", "15_Rechbergstr_Deckenpfronn"
SCHLOSS = "10_Schlossberg_9"


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **({"lossless": True} if path.suffix == ".webp" else {}))
    return path


def mask(*objects, above=255, road=0, dtype=np.uint8):
    """`objects` are (box, value)."""
    values = np.full(SIZE_WH[::-1], road, dtype)
    values[:90] = above
    for (x1, y1, x2, y2), value in objects:
        values[y1:y2, x1:x2] = value
    return values


def obstacle_track(root, frames):
    """`frames` maps a name to (labelled boxes, or None; the blobs in its picture)."""
    for seed, (name, (boxes, blobs)) in enumerate(frames.items()):
        save(root / "images" / f"{name}.webp", scene(*blobs, seed=seed))
        if boxes is not None:
            labels = mask(*[(box, 1) for box in boxes])
            save(root / "labels_masks" / f"{name}_labels_semantic.png", labels)
    return root


def small_track(root):
    """Four objects: two are published, one is too faint, one is not seen; and one false alarm."""
    frames = {
        "curvy_1": ([CRATE], [(CRATE, 0.9)]),
        "curvy_2": ([CRATE, TYRE], [(CRATE, 0.8), (TYRE, 0.2)]),
        "gravel_1": ([TYRE], [(STRAY, 0.85)]),
        "gravel_2": ([], []),
        "withheld_1": (None, [(STRAY, 0.9)]),
    }
    return obstacle_track(root, frames)


def lost_and_found(root):
    """Returns the root and its frames' ids: two in the test split, then one in the train split."""
    low, beside = (100, 150, 130, 160), (80, 100, 100, 140)
    frames = {
        ("test", HANNS, "000001_000010"): [(CRATE, 2, 0), (beside, 2, 1), (low, 34, 0)],
        ("test", KIDS, "000000_000100"): [(TYRE, 41, 0)],
        ("train", SCHLOSS, "000002_000050"): None,
    }
    for seed, ((split, place, number), objects) in enumerate(frames.items()):
        name, folder = f"{place}_{number}", f"{split}/{place}"
        blobs = [(box, 0.9) for box, *_ in objects or () if box != beside]
        save(root / f"leftImg8bit/{folder}/{name}_leftImg8bit.png", scene(*blobs, seed=seed))
        road = {"above": 0, "road": int(objects is not None)}
        labels = [(box, label) for box, label, _ in objects or ()]
        numbers = [(box, 1000 * label + k) for box, label, k in objects or ()]
        start = f"gtCoarse/{folder}/{name}_gtCoarse"
        save(root / f"{start}_labelIds.png", mask(*labels, **road))
        save(root / f"{start}_instanceIds.png", mask(*numbers, **road, dtype=np.uint16))
        save(root / f"{start}_color.png", scene())
        camera = {
            "intrinsic": {"fx": 2268.0, "fy": 2225.5, "u0": 160.5, "v0": 90.25},
            "extrinsic": {"baseline": 0.222, "z": 1.18, "pitch": 0.05},
        }
        write_json(root / f"camera/{folder}/{name}_camera.json", camera)
    return root, [f"{place}_{number}" for _, place, number in frames]


def write_json(path, tree, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(tree), encoding)
    return path


def xywh(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def coco(frames):
    """`frames` maps (id, file name) to its (box, class[, more keys]). It has no `info`."""
    names = sorted({entry[1] for entries in frames.values() for entry in entries})
    return {
        "images": [{"id": number, "file_name": file} for number, file in frames],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names)],
        "annotations": [
            {"id": 0, "image_id": number, "category_id": names.index(name), "bbox": xywh(box)}
            | dict(*more)
            for (number, _), entries in frames.items()
            for box, name, *more in entries
        ],
    }


def metrics_of(folder, name="metrics.json"):
    return json.loads((folder / name).read_text())
