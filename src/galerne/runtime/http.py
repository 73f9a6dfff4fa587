"""The HTTP side of a process: health for every service; the API and the editor beside configuration."""

from fastapi import FastAPI

from galerne.api import app as api
from galerne.api.routing import Json
from galerne.runtime.application import Application


def build(application: Application) -> FastAPI:
    app = api.bare_app()

    @app.get("/healthz", include_in_schema=False)
    async def health() -> Json:
        return Json({"status": "ok"})

    if application.parts:
        api.mount(app, application.parts, application.settings.max_body_mb * 2**20)
    return app
