"""The warm link: one long-lived gRPC stream a hospital. A frame is one kind byte and a body."""

SERVICE = "fedward.Link"
METHOD = "Join"

MESSAGE = b"M"
"""Either way: a Flower message."""
ADVERT = b"A"
"""From a hospital, first of all and after each change: what it holds."""
WELCOME = b"W"
"""To a hospital: it has been admitted."""
ABANDON = b"X"
"""To a hospital: nobody waits for its replies to earlier messages any more."""

MAX_FRAME_BYTES = 512 * 2**20

_SHARED = {
    "grpc.max_receive_message_length": MAX_FRAME_BYTES,
    "grpc.max_send_message_length": MAX_FRAME_BYTES,
    # A frozen or cut-off peer is noticed within 11 s. gRPC's own threads answer the pings, so a
    # long epoch does no harm.
    "grpc.keepalive_time_ms": 3000,
    "grpc.keepalive_timeout_ms": 8000,
    "grpc.http2.ping_timeout_ms": 8000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.max_pings_without_data": 0,
    # Bandwidth probes queue behind a model on a slow link, and time a healthy hospital out.
    "grpc.http2.bdp_probe": 0,
}
SERVER_OPTIONS = [
    *_SHARED.items(),
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ("grpc.so_reuseport", 0),  # or a second aggregator would share the port unnoticed
]
CLIENT_OPTIONS = [
    *_SHARED.items(),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.enable_retries", 0),
    ("grpc.enable_http_proxy", 0),
    # The aggregator is known by its certificate, at whatever address it is reached.
    ("grpc.ssl_target_name_override", "aggregator"),
]
