"""The FastAPI application: access, routers and pages."""
