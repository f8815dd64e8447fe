"""The dashboard and the API docs. Their libraries come from Python packages, so they need no
network. The pages hold no data: they fetch it from the API with the user's token."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles

DASHBOARD = Path(__file__).parents[1] / "dashboard"
# Plotly and the reports style their elements inline. No script but our own files may run.
POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'"
)


def serve_pages(app: FastAPI) -> None:
    app.mount("/static/swagger", StaticFiles(packages=[("swagger_ui", "static")]))
    app.mount("/static/plotly", StaticFiles(packages=[("plotly", "package_data")]))
    app.mount("/static/dashboard", StaticFiles(directory=DASHBOARD))

    @app.get("/", include_in_schema=False)
    async def dashboard() -> FileResponse:
        return FileResponse(DASHBOARD / "index.html", headers={"Content-Security-Policy": POLICY})

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="/openapi.json",
            title="Fedward API",
            swagger_js_url="/static/swagger/swagger-ui-bundle.js",
            swagger_css_url="/static/swagger/swagger-ui.css",
            swagger_favicon_url="/static/dashboard/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )
