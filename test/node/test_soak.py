import itertools
from pathlib import Path

import pytest
from fakes import scene
from node.blob_node import OUT_OF_MEMORY, ordered
from node.rig import Rig, camera_info, compressed, header, image, values

from ovood_ros.wire.images import encode_jpeg

pytestmark = [pytest.mark.ros, pytest.mark.accept]

FRAMES = 20_000


def resident_kb(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0])


def test_memory_stays_flat_and_every_frame_is_counted_through_a_rough_drive(ros):
    pictures = [
        scene(
            ((40 + 5 * n, 100, 70 + 5 * n, 125), 0.9), ((200, 110, 230, 140), 0.7, "green"), seed=n
        )
        for n in range(40)
    ]
    raw = [image(rgb) for rgb in pictures] + [image(ordered(pictures[0], OUT_OF_MEMORY))]
    jpeg = [compressed(encode_jpeg(rgb)) for rgb in pictures]
    for messages in raw, jpeg:
        messages[7].data = messages[7].data[:50]
    prompts = itertools.cycle([["red"], ["green", "red:0.5"], ["red", "blue:-1"]])
    settings = {"tracking.enabled": True, "health.enabled": True, "mount.height_m": 1.5}
    with Rig(settings) as rig:
        for topic in "frame_status", "hazards", "markers", "hazard_points", "debug_image":
            rig.listen(f"ovood/{topic}")
        statuses, sent, memory_kb = rig.heard["ovood/frame_status"], 0, []
        for restart, messages in zip(range(FRAMES // 500), itertools.cycle([raw, jpeg])):
            rig.unplug()
            rig.publish("camera_info", camera_info(focal=300.0 + restart))
            assert rig.set("prompts", next(prompts)).successful
            for step in range(500):
                for heard in rig.heard.values():
                    heard.clear()
                for burst in range(3 if step % 50 == 49 else 1):
                    message = messages[(step + burst) % len(messages)]
                    message.header = header()
                    rig.publish("image", message, latched=True)
                    sent += 1
                rig.until(lambda m=message: statuses and statuses[-1].header == m.header)
            memory_kb.append(resident_kb(rig.process.pid))
        rig.idle(1)
        counts = {key: int(float(n)) for key, n in values(rig.diagnosis("camera")).items()}
        print(f"sent {sent}, {counts}, memory {memory_kb[3]} to {max(memory_kb[3:])} kB")
        assert counts["received"] == counts["processed"] + counts["dropped"] + counts["failed"]
        assert counts["processed"] + counts["failed"] >= FRAMES
        assert min(counts["dropped"], counts["failed"]) > 0
        assert max(memory_kb[3:]) <= 1.05 * memory_kb[3]
        assert rig.process.poll() is None and "Traceback" not in rig.log()
