"""Snowpark steps: DataFrame code is compiled to SQL in a child process, and never sees a connection."""

from dbstar.snowpark.compiler import compile_snowpark
from dbstar.snowpark.isolation import isolation

__all__ = ["compile_snowpark", "isolation"]
