"""The tf and odometry of a bag, dealt out to the frames that a node would have had them for."""

from bisect import bisect_right
from contextlib import suppress
from typing import Any

import numpy as np

from bag_tools.bags.reader import Bag, Index, Reader
from ovood_ros.config.vehicle import VehicleConfig
from ovood_ros.errors import FrameError, InputError
from ovood_ros.geometry.series import HISTORY_S
from ovood_ros.wire.topics import nearest_topic
from ovood_ros.wire.vehicle import Channel

VehicleMessages = tuple[tuple[Channel, Any], ...]

OPENING_NS = 3 * 10**9
"""A recorder takes up to this long to find a latched topic, which a node has from its start."""


class BagVehicle:
    def __init__(self, bag: Bag, image_topic: str, config: VehicleConfig, start_ns: int) -> None:
        self._start_ns = start_ns
        self.notes: list[str] = []
        """Sentences on topics that could not be chosen between."""
        self._rows: dict[Channel, Index] = {}
        for channel in Channel:
            topics = [name for name, topic in bag.topics.items() if topic.msgtype in channel.types]
            if channel is not Channel.ODOMETRY:
                topics = [name for name in topics if name.rpartition("/")[2] == channel.value]
            elif config.odometry:
                ending = f"/{config.odometry.strip('/')}"
                topics = [name for name in topics if f"/{name}".endswith(ending)]
            rows = {name: own for name in topics if len(own := bag.index([name]))}
            name = (channel is Channel.ODOMETRY and config.odometry.strip("/")) or channel.value
            if chosen := nearest_topic(rows, name, image_topic):
                self._rows[channel] = rows[chosen]
            elif rows:
                advice = "; choose with vehicle.odometry" * (channel is Channel.ODOMETRY)
                self.notes.append(f"{bag.path} has {' and '.join(rows)}; none is read{advice}")

    def between(self, reader: Reader, after_ns: int | None, now_ns: int) -> VehicleMessages:
        """What was recorded after one frame, until the next. `after_ns` is None for the first.

        Of moving transforms and odometry, a long stretch gives only its ends. So a run that starts
        in the middle of a bag reads little, and still knows which frames there are.
        """
        parts: list[tuple[Channel, Index]] = []
        for channel, rows in self._rows.items():
            times_ns = rows[:, 0]
            first = 0 if after_ns is None else bisect_right(times_ns, after_ns)
            end = bisect_right(times_ns, now_ns)
            opening = bisect_right(times_ns, self._start_ns + OPENING_NS)
            if channel is Channel.STATIC:
                # Backwards, so that a transform that is sent twice starts with its first value.
                early = rows[:opening][::-1] if after_ns is None else rows[:0]
                parts.append((channel, np.concatenate([early, rows[first:end]])))
            else:
                recent = max(first, bisect_right(times_ns, now_ns - round(HISTORY_S * 1e9)) - 1)
                early = rows[first : min(opening, recent)]
                parts.append((channel, np.concatenate([early, rows[recent:end]])))
        messages = []
        for channel, rows in parts:
            for row in rows:
                with suppress(FrameError, InputError):  # A lost message shows as a late one.
                    messages.append((channel, reader.read(row).decode()))
        return tuple(messages)
