"""Writing a tree as SQL that the engine accepts."""

from __future__ import annotations

import os
import re
from functools import cache
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ErrorLevel

from dbstar.sql.refusal import Refused
from dbstar.sql.semantic_views import CLAUSES
from dbstar_profiling.catalog import quote
from dbstar_profiling.engines import ENGINES

# Snowflake's own limit on a statement. Translations that repeat an argument double with each nesting.
MAX_RENDERED = 1_000_000
VERBATIM_KEY = "dbstar_verbatim"
# sqlglot writes C's escapes, two of which Snowflake reads as plain letters.
_SNOWFLAKE_ESCAPES = {"\\a": "\\x07", "\\v": "\\x0b", "\0": "\\x00"}
_PLAIN = {"duckdb": re.compile(r"[A-Za-z_][A-Za-z0-9_]*"), "snowflake": re.compile(r"[A-Z_][A-Z0-9_]*")}
# Reserved by either engine, though sqlglot reads them as names.
_RESERVED_TEXT = """ACCOUNT ANALYSE AT BOTH BY CAST CHECK COLLATION CONNECT CONNECTION CURRENT DEFERRABLE DO
FOREIGN FREEZE GROUP GSCLUSTER INCREMENT INITIALLY ISSUE LAMBDA LEADING MINUS OF ORDER ORGANIZATION
AUTHORIZATION COLUMNS CONCURRENTLY GENERATED SIMILAR TUPLE
PIVOT_LONGER PIVOT_WIDER PLACING PRIMARY SAMPLE START TO TRAILING TRIGGER TRY_CAST UNPACK VERBOSE WHENEVER"""
_RESERVED = frozenset(_RESERVED_TEXT.split())


def render(tree: exp.Expr, dialect: str, pretty: bool = False, *, strict: bool = False) -> str:
    """Comments are left out. With `strict`, what the dialect can't express raises StepError."""
    generator = _generator(dialect)(
        dialect=dialect, pretty=pretty, comments=False, unsupported_level=ErrorLevel.IGNORE
    )
    sql: str = generator.generate(tree)
    if strict and generator.unsupported_messages:
        reason = generator.unsupported_messages[0].rstrip(".")
        raise Refused("dialect", f"The SQL can't be written for {ENGINES[dialect].title}: {reason}.")
    return sql


def identifier(name: str, dialect: str) -> exp.Identifier:
    """The identifier for a name as stored, quoted only where it must be."""
    engine = Dialect.get_or_raise(dialect)
    plain = (
        _PLAIN[dialect].fullmatch(name)
        and name.upper() not in _RESERVED
        and name.upper() not in engine.tokenizer_class.KEYWORDS
        and name.lower() not in engine.generator_class.RESERVED_KEYWORDS
    )
    return exp.Identifier(this=name, quoted=not plain)


def spelt(name: str, dialect: str) -> str:
    """A stored name as SQL must spell it."""
    return quote(name) if identifier(name, dialect).quoted else name


@cache
def _generator(dialect: str) -> Any:
    base: Any = Dialect.get_or_raise(dialect).generator_class

    class Generator(base):  # type: ignore[misc]
        # sqlglot's fixed marker would turn into a line break inside a string that spells it.
        SENTINEL_LINE_BREAK: ClassVar[str] = f"__{os.urandom(8).hex()}__"

        def sql(self, expression: Any, key: str | None = None, comment: bool = True) -> str:
            text: str = super().sql(expression, key, comment)
            if len(text) > MAX_RENDERED:
                raise Refused("too_large", f"The SQL grows past {MAX_RENDERED:,} characters; simplify it.")
            return text

        def not_sql(self, expression: exp.Not) -> Any:
            # sqlglot moves the NOT of `x IS NOT NULL` to the front, where it binds more loosely.
            test = expression.this
            if not isinstance(test, exp.Is | exp.In | exp.Between) or test.args.get("negate"):
                is_operand = isinstance(expression.parent, exp.Predicate) and expression.arg_key == "this"
                return f"({super().not_sql(expression)})" if is_operand else super().not_sql(expression)
            subject = self.sql(test, "this")
            test.set("this", exp.Var(this=subject))
            text = self.sql(test)
            for word, negated in (("IS", "IS NOT"), ("IN", "NOT IN"), ("BETWEEN", "NOT BETWEEN")):
                if text.startswith(start := f"{subject} {word} "):
                    return f"{subject} {negated} {text.removeprefix(start)}"
            return f"(NOT {text})"

    class DuckDBGenerator(Generator):
        def lambda_sql(self, expression: exp.Lambda, *args: Any, **kwargs: Any) -> Any:
            # DuckDB 2.0 rejects the arrow form.
            expression.set("colon", True)
            return super().lambda_sql(expression, *args, **kwargs)

        def extract_sql(self, expression: exp.Extract) -> Any:
            if expression.meta.get(VERBATIM_KEY):
                return f"EXTRACT({self.sql(expression, 'this')} FROM {self.sql(expression, 'expression')})"
            return super().extract_sql(expression)

        def distinct_sql(self, expression: exp.Distinct) -> Any:
            # In STRING_AGG(DISTINCT x, ',') the comma separates arguments; sqlglot would make a row of them.
            call = expression.parent
            while isinstance(call, exp.Order | exp.IgnoreNulls):
                call = call.parent
            if isinstance(call, exp.Anonymous):
                return f"DISTINCT {self.expressions(expression, flat=True)}"
            return super().distinct_sql(expression)

        def withingroup_sql(self, expression: exp.WithinGroup) -> Any:
            if isinstance(expression.this, exp.Anonymous):
                order = self.sql(expression, "expression").strip()
                return f"{self.sql(expression, 'this')} WITHIN GROUP ({order})"
            return super().withingroup_sql(expression)

        def ignorenulls_sql(self, expression: exp.IgnoreNulls) -> Any:
            return self._with_nulls(expression, "IGNORE") or super().ignorenulls_sql(expression)

        def respectnulls_sql(self, expression: exp.RespectNulls) -> Any:
            return self._with_nulls(expression, "RESPECT") or super().respectnulls_sql(expression)

        def _with_nulls(self, expression: exp.Expr, word: str) -> str | None:
            """sqlglot drops the clause from a call that it hasn't typed."""
            if isinstance(expression.parent, exp.Anonymous | exp.Order):
                return f"{self.sql(expression, 'this')} {word} NULLS"
            if isinstance(expression.this, exp.Anonymous):
                return f"{self.sql(expression, 'this')[:-1]} {word} NULLS)"
            return None

    class SnowflakeGenerator(Generator):
        def semanticview_sql(self, expression: exp.SemanticView) -> str:
            # The order of the clauses is that of the result's columns, and sqlglot would change it.
            lines = [self.sql(expression, "this")]
            for key in (key for key in expression.args if key in CLAUSES):
                lines.append(f"{key.upper()} {self.expressions(expression, key, flat=True)}")
            if expression.args.get("where"):
                lines.append(f"WHERE {self.sql(expression, 'where')}")
            body = self.indent(self.sep().join(lines))
            return f"SEMANTIC_VIEW({self.sep('')}{body}{self.sep('')})"

        def escape_str(self, *args: Any, **kwargs: Any) -> str:
            text = super().escape_str(*args, **kwargs)
            return re.sub(r"\\.|\x00", lambda found: _SNOWFLAKE_ESCAPES.get(found[0], found[0]), text)

    return {"duckdb": DuckDBGenerator, "snowflake": SnowflakeGenerator}[dialect]
