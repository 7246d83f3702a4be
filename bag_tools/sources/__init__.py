"""Bags, videos and images behind one interface: numbered frames that can be read in any subset."""

from bag_tools.sources.decoding import decoded
from bag_tools.sources.finding import find_sources
from bag_tools.sources.selection import Selection
from bag_tools.sources.source import Shot, Source, still_stamp_ns

__all__ = ["Selection", "Shot", "Source", "decoded", "find_sources", "still_stamp_ns"]
