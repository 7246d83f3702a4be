"""What another user of the machine finds at the ports of a cluster that the test starts."""

import os
import socket
import ssl
import stat
import sys
from pathlib import Path

import distributed
import psutil
import pytest

from bag_tools.runs.local_cluster import local_cluster
from ovood_ros.errors import ModelError


def family():
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def listening():
    return {c.laddr for p in family() for c in p.net_connections() if c.status == "LISTEN"}


@pytest.fixture(scope="module")
def started():
    """The cluster, a client of it, and the addresses that it listens on."""
    before = listening()
    with local_cluster([{}]) as own, distributed.Client(own, set_as_default=False) as client:
        client.wait_for_workers(1)
        yield own, client, listening() - before


def test_only_the_scheduler_the_nanny_and_the_worker_listen_and_on_loopback(started):
    own, _, addresses = started
    (nanny,) = own.workers.values()
    expected = {own.scheduler_address, nanny.address, nanny.worker_address}
    assert {f"tls://{ip}:{port}" for ip, port in addresses} == expected
    assert {ip for ip, _ in addresses} == {"127.0.0.1"}


def greeting(address, context):
    """Dask speaks first to a peer that it accepts."""
    try:
        with context.wrap_socket(socket.create_connection(address, timeout=30)) as connection:
            return connection.recv(1)
    except (ssl.SSLError, ConnectionError):
        return b""


def test_every_port_answers_only_to_the_key_of_its_run(started):
    own, _, addresses = started
    keyless = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    other = distributed.Security.temporary().get_connection_args("client")["ssl_context"]
    for context in keyless, other:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    right = own.security.get_connection_args("client")["ssl_context"]
    for address in addresses:
        assert [bool(greeting(address, c)) for c in (right, keyless, other)] == [True, False, False]


def test_the_folders_that_dask_imports_from_are_private(started):
    own, client, _ = started
    workers = client.run(lambda dask_worker: dask_worker.local_directory)
    for folder in (own.scheduler.local_directory, *workers.values()):
        modes = [path.stat() for path in Path(folder).parents if path.name.startswith("ovood_")]
        assert (stat.S_IMODE(modes[0].st_mode), modes[0].st_uid) == (0o700, os.getuid())


def test_the_key_is_in_no_file_command_line_or_environment(started):
    own, _, _ = started
    line = own.security.tls_client_key.splitlines()[2]
    files = [p for p in Path(own.scheduler.local_directory).parent.rglob("*") if p.is_file()]
    assert not [path for path in files if line.encode() in path.read_bytes()]
    alive = [p for p in family() if p.status() != psutil.STATUS_ZOMBIE]
    assert not [p for p in alive if line in repr((p.cmdline(), p.environ()))]


def test_a_worker_gets_its_environment_before_torch_reads_it(started):
    assert started[1].submit(lambda: "torch" in sys.modules).result() is False


def test_without_cryptography_it_does_not_start_unprotected(monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography", None)
    with pytest.raises(ModelError, match=r"cryptography.*\[cluster\]"), local_cluster([{}]):
        pass
