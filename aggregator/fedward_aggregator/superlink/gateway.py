"""What hospitals dial: a proxy to the SuperLink's Fleet API, and to nothing else of it.

The SuperLink serves its Control API on the same port and without authentication, and whoever can
call that can run code at every hospital.
"""

import socket
import ssl
from pathlib import Path
from threading import Thread

import httpx
import uvicorn
from fastapi import FastAPI, Request, Response

from fedward.errors import FedwardError
from fedward.link.programs import host_and_port
from fedward.link.stream import MAX_FRAME_BYTES

FLEET = "/v1/fleet/"
CALLS = (
    *("activate-node", "deactivate-node", "send-node-heartbeat", "get-run", "get-fab"),
    *("pull-messages", "push-messages", "confirm-message-received", "pull-object", "push-object"),
)
"""All that a registered node needs."""


def gateway(superlink: str, ca: Path) -> FastAPI:
    """An app that forwards `CALLS` to the SuperLink at that address."""
    app = FastAPI(openapi_url=None)
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(ca)
    upstream = httpx.AsyncClient(
        base_url=f"https://{superlink}{FLEET}", verify=trust, timeout=None, trust_env=False
    )

    @app.post(FLEET + "{call}")
    async def forward(call: str, request: Request) -> Response:
        if call not in CALLS:
            return Response(status_code=httpx.codes.NOT_FOUND)
        if int(request.headers.get("content-length", MAX_FRAME_BYTES)) >= MAX_FRAME_BYTES:
            return Response(status_code=httpx.codes.REQUEST_ENTITY_TOO_LARGE)
        headers = _flowers(httpx.Headers(request.headers.raw))
        try:
            reply = await upstream.post(call, content=await request.body(), headers=headers)
        except httpx.TransportError:
            return Response(status_code=httpx.codes.SERVICE_UNAVAILABLE)
        return Response(reply.content, reply.status_code, _flowers(reply.headers))

    return app


def open_gateway(addresses: list[str], superlink: str, tls: Path) -> None:
    """It serves until the process ends."""
    config = uvicorn.Config(
        gateway(superlink, tls / "ca.pem"),
        ssl_certfile=tls / "cert.pem",
        ssl_keyfile=tls / "key.pem",
        log_level="warning",
        timeout_keep_alive=60,  # a node lets go of an idle connection first
    )
    sockets = [_bound(address) for address in addresses]
    Thread(target=uvicorn.Server(config).run, args=[sockets], daemon=True).start()


def _bound(address: str) -> socket.socket:
    host, port = host_and_port(address)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise FedwardError(f"cannot listen on {address} (FEDWARD_LISTEN): {error}") from None


def _flowers(headers: httpx.Headers) -> dict[str, str]:
    return {
        name: value
        for name, value in headers.items()
        if name.startswith("flwr-") or name in ("content-type", "accept")
    }
