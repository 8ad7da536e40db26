"""The Verifier's data probes: they catch SQL that runs and is wrong, by asking the data."""

from dbstar.probes.panel import run_probes

__all__ = ["run_probes"]
