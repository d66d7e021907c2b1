"""A Ray cluster that stays on loopback. No test or benchmark starts Ray in any other way."""

import os
import secrets
import socket
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import ray
from ray._common import tls_utils
from ray.cluster_utils import Cluster

LOOPBACK = "127.0.0.1"
PATIENCE = 300  # seconds

ENVIRONMENT = {
    # Despite its name, this holds on Linux too. Without it, Ray replaces a loopback address with
    # the one that it finds by connecting a socket to a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_gpu_metrics_collection": "0",
    # Its proxy listens on every interface.
    "RAY_SERVE_ENABLE_HA_PROXY": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    # gRPC's own resolver asks a DNS server even for "localhost".
    "GRPC_DNS_RESOLVER": "native",
    "no_proxy": "*",
    # On a busy machine, Serve would take a proxy that is slow to start for a dead one.
    "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": str(PATIENCE),
    "RAY_SERVE_PROXY_HEALTH_CHECK_TIMEOUT_S": str(PATIENCE),
}

# Ray has no settings for these. If a release renames one, patching it fails before Ray starts.
PATCHES = {
    # The first variable above, which this process read when it imported Ray.
    "ray._private.ray_constants.ENABLE_RAY_CLUSTER": False,
    # The dashboard's process starts even with `include_dashboard=False`, and asks three clouds'
    # metadata services where it is even with usage statistics off.
    "ray._private.node.Node.start_api_server": lambda *_, **__: None,
    # A node's agent then runs in its minimal form, which serves and probes nothing.
    "ray._private.utils.get_dashboard_dependency_error": ImportError,
    # Looking for a TPU can ask a metadata service too.
    "ray._private.resource_and_label_spec.ResourceAndLabelSpec._get_current_node_accelerator": (
        lambda *_: (None, 0)
    ),
}

SYSTEM_CONFIG = {
    "enable_metrics_collection": False,
    # A worker for each CPU that a node claims would swamp a small machine.
    "enable_worker_prestart": False,
    "prestart_worker_first_driver": False,
    "worker_niceness": 0,  # by default, any other job starves them
    "worker_register_timeout_seconds": PATIENCE,
    "health_check_timeout_ms": 1000 * PATIENCE,
}


def set_up_worker() -> None:
    """Each replica of Serve would open a port on every interface, and no setting says otherwise."""
    add_port: Any = tls_utils.add_port_to_grpc_server
    tls_utils.add_port_to_grpc_server = lambda server, address: add_port(
        server, address.replace("[::]", LOOPBACK)
    )


@contextmanager
def local_cluster(cpus: Sequence[int], store_bytes: int = 80 << 20) -> Iterator[None]:
    """Connects to a new cluster, with a node for each count of CPUs.

    Its processes end with this one, even if that is killed.
    """
    with ExitStack() as stack:
        # A short path, since sockets lie under it.
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ray", dir="/tmp"))
        own = {
            "RAY_TMPDIR": folder,
            "RAY_AUTH_TOKEN": secrets.token_hex(),  # or Ray would keep one in the home folder
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        stack.enter_context(mock.patch.dict(os.environ, ENVIRONMENT | own))
        for target, replacement in PATCHES.items():
            stack.enter_context(mock.patch(target, replacement))

        cluster = Cluster()
        stack.callback(cluster.shutdown)
        for count in cpus:
            cluster.add_node(
                node_ip_address=LOOPBACK,
                num_cpus=count,
                object_store_memory=store_bytes,
                include_dashboard=False,
                include_log_monitor=False,
                no_monitor=True,
                **({} if cluster.head_node else {"_system_config": SYSTEM_CONFIG}),
            )
        stack.callback(ray.shutdown)
        ray.init(
            cluster.address,
            _node_ip_address=LOOPBACK,
            log_to_driver=False,
            runtime_env={"worker_process_setup_hook": f"{__name__}.{set_up_worker.__name__}"},
        )
        yield


@contextmanager
def local_serve() -> Iterator[tuple[str, int]]:
    """Starts Ray Serve in the cluster, and gives the host and port of its HTTP proxy."""
    # Workers import this module, and must not import Serve before they are set up.
    from ray import serve  # noqa: PLC0415

    # Serve would bind to port 0, but does not tell which one it got.
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        port = probe.getsockname()[1]
    try:
        with mock.patch("ray.serve._private.api.HTTP_PROXY_TIMEOUT", PATIENCE):
            serve.start(proxy_location="HeadOnly", http_options={"host": LOOPBACK, "port": port})
        yield LOOPBACK, port
    finally:
        serve.shutdown()
