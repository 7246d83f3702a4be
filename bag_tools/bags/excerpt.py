"""Copies messages into a new bag byte for byte, with their definitions and QoS."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from mcap.writer import Writer
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection, Qos, QosDurability
from rosbags.rosbag2.metadata import parse_qos
from rosbags.typesys import TypesysError

from bag_tools.bags.reader import Message, Topic
from bag_tools.bags.types import typestore_of
from bag_tools.bags.writer import new_rosbag2
from ovood_ros.errors import InputError

_UNKNOWN_TYPE = (InputError, TypesysError, KeyError)


def copy_messages(topics: Sequence[Topic], messages: Iterable[Message], path: Path) -> None:
    """Into `path` as rosbag2, `path.bag` for ROS 1, or `path.mcap` for other encodings."""
    whole = (message for message in messages if not message.damage)
    if all(topic.encoding == "ros1" for topic in topics):
        with rosbag1.Writer(path.with_name(f"{path.name}.bag")) as old:
            connections = {topic.name: _connect_ros1(old, topic) for topic in topics}
            for message in whole:
                old.write(connections[message.topic], message.time_ns, message.data)
    elif any(topic.encoding != "cdr" and any(topic.schema) for topic in topics):
        _copy_to_mcap(topics, whole, path.with_name(f"{path.name}.mcap"))
    else:
        with new_rosbag2(path) as new:
            connections = {topic.name: _connect(new, topic) for topic in topics}
            for message in whole:
                new.write(connections[message.topic], message.time_ns, message.data)


def _copy_to_mcap(topics: Sequence[Topic], messages: Iterable[Message], path: Path) -> None:
    with path.open("xb") as file:
        writer, channels = Writer(file), {}
        writer.start()
        for topic in topics:
            schema = writer.register_schema(*topic.schema) if any(topic.schema) else 0
            channels[topic.name] = writer.register_channel(topic.name, topic.encoding, schema)
        for message in messages:
            time_ns = message.time_ns
            writer.add_message(channels[message.topic], time_ns, message.data, time_ns)
        writer.finish()


def is_latched(topic: Topic) -> bool:
    kept = any(qos.durability == QosDurability.TRANSIENT_LOCAL for qos in _profiles(topic))
    return kept or topic.latched or topic.name.endswith("tf_static")


def _profiles(topic: Topic) -> list[Qos]:
    with suppress(rosbag2.ReaderError, KeyError, TypeError):
        return parse_qos(topic.qos)
    return []


def _connect_ros1(writer: rosbag1.Writer, topic: Topic) -> Connection:
    md5sum = "*"
    with suppress(*_UNKNOWN_TYPE):
        md5sum = typestore_of(topic).generate_msgdef(topic.msgtype)[1]
    return writer.add_connection(
        topic.name,
        topic.msgtype,
        msgdef=topic.definition,
        md5sum=md5sum,
        latching=int(topic.latched),
    )


def _connect(writer: rosbag2.Writer, topic: Topic) -> Connection:
    definition, digest = topic.definition, ""
    with suppress(*_UNKNOWN_TYPE):
        store = typestore_of(topic)
        digest = store.hash_rihs01(topic.msgtype)
        definition = definition or store.generate_msgdef(topic.msgtype, ros_version=2)[0]
    # The writer insists on a hash, but for a type that nothing defines rosbag2 stores none.
    connection = writer.add_connection(
        topic.name,
        topic.msgtype,
        msgdef=definition,
        rihs01=digest or "unknown",
        serialization_format=topic.encoding,
        offered_qos_profiles=_profiles(topic),
    )
    writer.connections[-1] = connection._replace(digest=digest)
    return writer.connections[-1]
