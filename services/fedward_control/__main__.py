"""`python -m fedward_control` serves the REST API."""

import uvicorn

from fedward.system.service import end_after, run_service
from fedward_control.http.app import create_app
from fedward_control.settings import Settings


def serve(settings: Settings) -> None:
    """Serve until the process is ended."""
    if settings.lifeline:
        end_after()
    uvicorn.run(
        create_app(settings),
        host=settings.host,
        port=settings.port,
        ws="none",
        log_config=None,
        access_log=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=1,  # event streams would keep it up for as long as their run
    )


run_service(Settings, serve)
