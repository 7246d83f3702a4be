"""The same labels as each labelling tool exports them. A frame is (file name, its boxes)."""

from recordings import drive, write_images
from trees import coco, write_json

WIDTH, HEIGHT = 320, 180


def crate(index):
    return 40 + 2 * index, 100, 80 + 2 * index, 140


def labelled_drive(folder, names, visible=None):
    """Writes the images, unless `folder` is None."""
    if folder:
        write_images(folder, drive(len(names), visible), names)
    return [(n, [crate(i)] * (visible is None or i in visible)) for i, n in enumerate(names)]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def write_coco(path, frames, first_id=1, prefix="", **more):
    entries = {
        (number, prefix + name): [(box, "crate") for box in boxes]
        for number, (name, boxes) in enumerate(frames, first_id)
    }
    return write_json(path, coco(entries) | more)


def write_yolo(folder, frames):
    for name, boxes in frames:
        lines = [
            f"0 {(x1 + x2) / 2 / WIDTH:.6f} {(y1 + y2) / 2 / HEIGHT:.6f}"
            f" {(x2 - x1) / WIDTH:.6f} {(y2 - y1) / HEIGHT:.6f}\n"
            for x1, y1, x2, y2 in boxes
        ]
        if lines:
            write(folder / f"{name.rpartition('.')[0]}.txt", "".join(lines))


def write_voc(folder, frames):
    box = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    for name, boxes in frames:
        objects = "".join(f"<object><name>crate</name>{box.format(*b)}</object>" for b in boxes)
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        write(
            folder / f"{name.rpartition('.')[0]}.xml", f"<annotation>{size}{objects}</annotation>"
        )


_CVAT_BOX = '<box {} xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'


def write_cvat_images(path, frames):
    images = (
        f'<image id="{number}" name="{name}" width="{WIDTH}" height="{HEIGHT}">'
        + "".join(_CVAT_BOX.format('label="crate"', *box) for box in boxes)
        + "</image>"
        for number, (name, boxes) in enumerate(frames)
    )
    return write(path, f"<annotations><version>1.1</version>{''.join(images)}</annotations>")


def write_cvat_video(path, frames, start=0, step=1, source="drive.mp4"):
    shapes = (
        _CVAT_BOX.format(f'frame="{n}" outside="{int(not frames[n][1])}"', *crate(n))
        for n in range(start, len(frames), step)
    )
    meta = (
        f"<meta><task><mode>interpolation</mode><start_frame>{start}</start_frame>"
        f"<stop_frame>{len(frames) - 1}</stop_frame><frame_filter>step={step}</frame_filter>"
        f"<original_size><width>{WIDTH}</width><height>{HEIGHT}</height></original_size>"
        f"<source>{source}</source></task></meta>"
    )
    track = f'<track id="0" label="crate">{"".join(shapes)}</track>'
    return write(path, f"<annotations>{meta}{track}</annotations>")


def percent(box):
    x1, y1, x2, y2 = (100 * v / side for v, side in zip(box, (WIDTH, HEIGHT) * 2, strict=True))
    return {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1, "rotation": 0}


def studio_task(file, *values, kind="rectanglelabels"):
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    result = [{"id": f"r{n}", "type": kind, "value": v, **size} for n, v in enumerate(values)]
    return {"id": 1, "annotations": [{"result": result}], "data": {"image": file}}


def write_studio_images(path, frames, prefix="/data/upload/1/0a1b2c3d-", minimal=False):
    tasks = []
    for name, boxes in frames:
        values = [percent(box) | {"rectanglelabels": ["crate"]} for box in boxes]
        short = {"image": prefix + name, "id": 1, "label": values, "annotation_id": 1}
        tasks.append(short if minimal else studio_task(prefix + name, *values))
    return write_json(path, tasks)


def studio_track(file, count, last, rate_hz=10):
    """The crate of a drive of `count` frames at 10 Hz, from its first frame to frame `last`."""
    keys = [
        percent(crate(index)) | {"frame": frame, "enabled": not index, "time": frame / rate_hz}
        for index in (0, last)
        for frame in [round(index * rate_hz / 10) + 1]
    ]
    value = {"framesCount": round(count * rate_hz / 10), "duration": count / 10, "sequence": keys}
    return studio_task(file, value | {"labels": ["crate"]}, kind="videorectangle")
