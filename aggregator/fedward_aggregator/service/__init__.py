"""The ServerApp, and its calls to control."""
