"""Preloaded into hospitals, this gives hospital-3's process a plugins folder that is empty."""

import os

from fedward_hospital.node.site import Site

opened = Site.__init__


def open_without_plugins(self, settings):
    opened(self, settings)
    if self.name == "hospital-3":
        os.environ["FEDWARD_PLUGINS"] = str(settings.inbox)


Site.__init__ = open_without_plugins
