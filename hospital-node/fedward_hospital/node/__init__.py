"""The running hospital: its link, its ClientApp and the dispatcher of its tasks."""
