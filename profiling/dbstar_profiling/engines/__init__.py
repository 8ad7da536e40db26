"""Each engine's declaration. Code asks what an engine does, never which engine it is."""

from typing import Literal

from dbstar_profiling.engines.capabilities import Engine
from dbstar_profiling.engines.duckdb import DUCKDB
from dbstar_profiling.engines.snowflake import SNOWFLAKE

Dialect = Literal["duckdb", "snowflake"]
ENGINES: dict[str, Engine] = {engine.name: engine for engine in (DUCKDB, SNOWFLAKE)}

__all__ = ["ENGINES", "Dialect", "Engine"]
