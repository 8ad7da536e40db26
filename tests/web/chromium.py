"""Starts an installed Chromium that can reach nothing but loopback."""

import os
import shutil
from pathlib import Path

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def find_chromium(playwright):
    downloaded = playwright.chromium.executable_path
    return next(filter(None, map(shutil.which, _NAMES)), downloaded if Path(downloaded).exists() else None)


def launch(playwright):
    # Chromium's sandbox refuses to start as root.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    return playwright.chromium.launch(
        executable_path=find_chromium(playwright), args=_FLAGS, chromium_sandbox=not is_root
    )
