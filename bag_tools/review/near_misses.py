"""Near misses: objects that came close to being an event, each once, at its best score."""

import heapq
from dataclasses import dataclass, field

import numpy as np

from bag_tools.report.objects import FOLLOW_IOU, NEAR_SHARE
from bag_tools.runs.record import FrameRecord
from bag_tools.runs.verdicts.journal import Subject
from bag_tools.scoring.frame import STEPS
from ovood_ros.detections import NO_TRACK, Fate, Floats
from ovood_ros.geometry.boxes import iou

MAX_NEAR_MISSES = 1000
MAX_GAP_NS = 10**9


@dataclass(order=True)
class NearMiss:
    peak_score: float
    """Before the filters."""
    source: str
    index: int
    box_xyxy: tuple[float, ...]
    label: str
    fate: Fate
    frames: int = 1

    @property
    def step(self) -> str:
        """The one that kept it from being an event."""
        return STEPS[Fate.UNCONFIRMED if self.fate == Fate.PUBLISHED else self.fate]

    @property
    def subject(self) -> Subject:
        place = {"source": self.source, "index": self.index, "box_xyxy": self.box_xyxy}
        return Subject.model_validate({"origin": "near_miss", **place})


@dataclass
class _Chain:
    """Boxes that overlap from frame to frame."""

    best: NearMiss
    box_xyxy: Floats
    seen_ns: int
    met: set[str] = field(default_factory=set)
    """The keys of the labels that it has overlapped; an empty one stands for any event."""


class NearMisses:
    def __init__(self, threshold: float) -> None:
        self._floor = NEAR_SHARE * threshold
        self._chains: list[_Chain] = []
        self._kept: list[NearMiss] = []
        self.count = 0
        """Also those that are too weak to be kept."""

    def add(self, record: FrameRecord, labels: dict[str, Subject]) -> None:
        """What an event or one of this frame's `labels` stands for is not offered again."""
        self._close(record)
        found = record.result.candidates
        events = found.fates == int(Fate.PUBLISHED)
        if record.tracked:
            events &= found.track_ids != NO_TRACK
        rows = np.flatnonzero(~events & (found.raw_scores >= self._floor))
        for row in rows[np.argsort(-found.raw_scores[rows], kind="stable")]:
            box, score = found.boxes_xyxy[row], float(found.raw_scores[row])
            place = record.source, record.index, tuple(box.tolist())
            miss = NearMiss(score, *place, found.labels[row], Fate(found.fates[row]))
            self._link(miss, box, record)
        if self._chains and (labels or events.any()):
            keys = [*labels, *[""] * events.sum()]
            boxes = np.vstack([*(s.box_xyxy for s in labels.values()), found.boxes_xyxy[events]])
            for chain, other in np.argwhere(self._overlaps(boxes) >= FOLLOW_IOU):
                self._chains[chain].met.add(keys[other])

    def strongest(self) -> list[NearMiss]:
        self._close(None)
        return sorted(self._kept, reverse=True)

    def _overlaps(self, boxes_xyxy: Floats) -> Floats:
        return iou(np.array([chain.box_xyxy for chain in self._chains]).reshape(-1, 4), boxes_xyxy)

    def _link(self, miss: NearMiss, box: Floats, record: FrameRecord) -> None:
        overlaps = self._overlaps(box[None])[:, 0]
        if overlaps.max(initial=0) < FOLLOW_IOU:
            self._chains.append(_Chain(miss, box, record.time_ns))
        elif (chain := self._chains[overlaps.argmax()]).seen_ns != record.time_ns:
            frames = chain.best.frames + 1
            chain.best = miss if miss.peak_score > chain.best.peak_score else chain.best
            chain.best.frames, chain.box_xyxy, chain.seen_ns = frames, box, record.time_ns

    def _close(self, record: FrameRecord | None) -> None:
        """Ends the chains that this frame cannot continue."""
        chains, self._chains = self._chains, []
        for chain in chains:
            same = record and not record.name and record.source == chain.best.source
            if record and same and record.time_ns - chain.seen_ns <= MAX_GAP_NS:
                self._chains.append(chain)
            elif not chain.met or chain.best.subject.key in chain.met:
                self.count += 1
                heapq.heappush(self._kept, chain.best)
                if len(self._kept) > MAX_NEAR_MISSES:
                    heapq.heappop(self._kept)
