"""Reading one SELECT, within limits on its size and on the work of parsing it."""

from __future__ import annotations

import re
import sys
from functools import cache
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, TokenError
from sqlglot.parser import binary_range_parser
from sqlglot.tokens import Token, TokenType

from dbstar.sql.functions import CALL_KEY, CLOCKS, TAKES_LAMBDA, called
from dbstar.sql.refusal import MALFORMED, Refused, shorten
from dbstar.sql.render import VERBATIM_KEY
from dbstar.sql.semantic_views import CLAUSES
from dbstar_profiling.engines import ENGINES

MAX_CHARACTERS = 200_000
MAX_BRACKETS = 64
MAX_DEPTH = 500
# sqlglot spends about 25 frames on each bracket, so Python's default would stop it short of the limits.
_FRAMES = 6000

_ESCAPE = re.compile(r"''|\\(?:([0-7]{3})|(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})|(.))", re.DOTALL)
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "0": "\0"}
_ONE_AMOUNT = re.compile(r"-?[0-9]+ *(second|minute|hour|day|week|month|quarter|year)s?", re.IGNORECASE)
_OPENING = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE}
_CLOSING = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE}
_STARTS = {"SELECT", "WITH", "FROM", "VALUES", "PIVOT", "UNPIVOT", "("}
# Calls with keywords among their arguments, which only sqlglot's own rule can read.
_OWN_SYNTAX = {"CAST", "TRY_CAST", "EXTRACT", "COLUMNS", "IDENTIFIER", "TABLE", "ARRAY", "SEMANTIC_VIEW"}
_SOMETIMES_OWN_SYNTAX = {"SUBSTRING", "SUBSTR", "POSITION", "TRIM", "OVERLAY", "DATE_PART", "LISTAGG"}
_INNER_KEYWORDS = {"FROM", "FOR", "IN", "PLACING", "BOTH", "LEADING", "TRAILING", "OVERFLOW"}


def parse_select(sql: str, dialect: str, *, verbatim: bool = False) -> exp.Query:
    """Parse exactly one query, or raise StepError.

    With `verbatim`, calls stay `exp.Anonymous` (clock functions aside), so that rendering the tree in the
    same dialect can't change what they mean. Without it they are typed, for analysis and translation.
    """
    if dialect not in ENGINES:
        raise Refused("syntax", f"The dialect must be {' or '.join(ENGINES)}, not {dialect!r}.")
    if len(sql) > MAX_CHARACTERS:
        raise Refused(
            "too_large",
            f"The SQL has {len(sql):,} characters and the limit is {MAX_CHARACTERS:,}; shorten it.",
        )
    if re.search("[\0\ud800-\udfff]", sql):
        raise Refused("syntax", "The SQL holds a NUL or an invalid character; save it as UTF-8 text.")
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
    sql = sql.removeprefix("\ufeff")
    tokens = _tokens(sql, dialect)
    try:
        tree = _parser(dialect)(dialect, verbatim, len(tokens)).parse(tokens, sql)[0]
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise too_deep() from None
        raise Refused("syntax", _describe(error, dialect)) from error
    except RecursionError as error:
        raise too_deep() from error
    except MALFORMED as error:
        raise Refused("syntax", "The SQL can't be parsed; check the arguments of its functions.") from error
    if isinstance(tree, exp.Pivot | exp.Values):
        tree = _select_all(tree)
    if not isinstance(tree, exp.Query):
        raise Refused("guard", "Only a SELECT may run, and this statement isn't one.")
    _check_depth(tree)
    return tree


def too_deep() -> Refused:
    return Refused(
        "too_large",
        f"The SQL nests too deeply; the limits are {MAX_BRACKETS} levels of brackets and {MAX_DEPTH} of "
        "operators. Use CTEs or IN lists to flatten it.",
    )


def _select_all(node: exp.Expr) -> exp.Select:
    source = exp.Subquery(this=node) if isinstance(node, exp.Pivot) else node
    return exp.Select(expressions=[exp.Star()]).from_(source, copy=False)


def _tokens(sql: str, dialect: str) -> list[Token]:
    try:
        tokens = Dialect.get_or_raise(dialect).tokenize(sql)
    except TokenError as error:
        raise Refused(
            "syntax", "The SQL has an unclosed quote or comment, or a malformed literal."
        ) from error
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise Refused("syntax", "There is no SQL to check; give one SELECT.")
    first = tokens[0]
    if first.text.upper() not in _STARTS:
        check = "syntax" if first.token_type == TokenType.VAR and not _is_command(first.text) else "guard"
        raise Refused(check, f"Only a SELECT may run, and this starts with {shorten(first.text, 30)}.")
    depth = 0
    for token in tokens:
        # A comment can steer sqlglot's parser, and is never rendered.
        token.comments = []
        kind = token.token_type
        depth += (kind in _OPENING) - (kind in _CLOSING)
        if depth > MAX_BRACKETS:
            raise too_deep()
        if kind == TokenType.SEMICOLON:
            raise Refused("guard", "Only one statement may run; remove what follows the semicolon.")
        if kind == TokenType.DARROW and ENGINES[dialect].double_arrow_chains_statements:
            raise Refused("guard", "In Snowflake ->> chains statements; read JSON with column:path instead.")
        if kind == TokenType.STRING and ENGINES[dialect].backslash_escapes and sql[token.start] == "'":
            token.text = _ESCAPE.sub(_unescape, sql[token.start + 1 : token.end])
    return tokens


def _unescape(escape: re.Match[str]) -> str:
    """By Snowflake's rules; sqlglot would keep the backslash of an escape that it doesn't know."""
    octal, hexadecimal, other = escape.groups()
    if octal or hexadecimal:
        return chr(int(octal, 8) if octal else int(hexadecimal[1:], 16))
    return "'" if other is None else _ESCAPED.get(other, other)


def _is_command(word: str) -> bool:
    return word.upper() in {"CHECKPOINT", "EXPORT", "IMPORT", "UNDROP", "REMOVE", "LIST", "UNSET", "RESET"}


def _describe(error: ParseError, dialect: str) -> str:
    detail = error.errors[0] if error.errors else {}
    reason = re.sub(r" but got <Token.*", "", str(detail.get("description") or error), flags=re.DOTALL)
    reason = re.sub(r"Required keyword: .* for <class '.*\.(\w+)'>", r"\1 is incomplete", reason)
    place = ""
    if detail.get("line"):
        near = shorten(" ".join(f"{detail['start_context'][-30:]}{detail['highlight']}".split()))
        place = f' at line {detail["line"]}, column {detail["col"]}, near "{near}"'
    if re.search(
        r"\{[{%]", "".join(detail.get(part) or "" for part in ("start_context", "highlight", "end_context"))
    ):
        reason = "it holds Jinja; give the SQL that `dbt compile` writes to target/compiled"
    return f"The SQL can't be parsed as {ENGINES[dialect].title}{place}: {shorten(reason, 160).rstrip('.')}."


def _check_depth(tree: exp.Expr) -> None:
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.iter_expressions()]
        if not level:
            return
    raise too_deep()


@cache
def _parser(dialect: str) -> Any:
    base: Any = Dialect.get_or_raise(dialect).parser_class

    class Parser(base):  # type: ignore[misc]
        NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
            name: rule for name, rule in base.NO_PAREN_FUNCTION_PARSERS.items() if name != "IF"
        }

        FUNC_TOKENS: ClassVar[set[TokenType]] = {*base.FUNC_TOKENS, TokenType.APPLY}
        RANGE_PARSERS: ClassVar[dict[TokenType, Any]] = base.RANGE_PARSERS | (
            {TokenType.TILDE: binary_range_parser(exp.RegexpLike)} if ENGINES[dialect].tilde_searches else {}
        )

        def __init__(self, name: str, verbatim: bool, size: int) -> None:
            super().__init__(dialect=name)
            self.verbatim = verbatim
            self.rereads_left = 10_000 + 5 * size
            self.calls: list[tuple[str, int]] = []

        def _retreat(self, index: int) -> None:
            # Backtracking is exponential on some short inputs.
            self.rereads_left -= max(0, self._index - index)
            if self.rereads_left < 0:
                raise Refused(
                    "too_large", "The SQL takes too long to parse; nest less and give each JOIN an ON."
                )
            super()._retreat(index)

        def _warn_unsupported(self) -> None:
            raise Refused("guard", "Only a SELECT may run, and this holds another kind of statement.")

        def _parse_function_call(
            self, functions: Any = None, anonymous: bool = False, *args: Any, **kwargs: Any
        ) -> Any:
            token, index = self._curr, self._index
            if not token or not self._next or self._next.token_type != TokenType.L_PAREN:
                return super()._parse_function_call(functions, anonymous, *args, **kwargs)
            name = token.text.upper()
            quoted = token.token_type == TokenType.IDENTIFIER
            self.calls.append((name, index + 2))
            try:
                anonymous = anonymous or quoted or self._stays_as_written(name)
                result = super()._parse_function_call(functions, anonymous, *args, **kwargs)
            finally:
                self.calls.pop()
            call = result
            while isinstance(call, exp.Window | exp.Filter | exp.WithinGroup | exp.IgnoreNulls):
                call = call.this
            if isinstance(call, exp.Anonymous):
                _mark_date_part(call, dialect)
            elif isinstance(call, exp.Func):
                call.meta[CALL_KEY] = name
            return result

        def _stays_as_written(self, name: str) -> bool:
            if not self.verbatim:
                return name in ENGINES[dialect].misread_functions
            if name in ENGINES[dialect].functions_with_suffix:
                return False
            if name in _SOMETIMES_OWN_SYNTAX:
                return not self._has_inner_keyword()
            return name not in _OWN_SYNTAX and name not in CLOCKS

        def _has_inner_keyword(self) -> bool:
            depth = 0
            for index in range(self._index + 1, len(self._tokens)):
                token = self._tokens[index]
                depth += (token.token_type in _OPENING) - (token.token_type in _CLOSING)
                if depth == 0:
                    break
                quoted = token.token_type in (TokenType.STRING, TokenType.IDENTIFIER)
                if depth == 1 and not quoted and token.text.upper() in _INNER_KEYWORDS:
                    return True
            return False

        def _parse_interval(self, *args: Any, **kwargs: Any) -> Any:
            # sqlglot splits the text into one amount and unit, losing part of '1 day 02:00' or '1.5 days'.
            token = self._next if self._curr and self._curr.token_type == TokenType.INTERVAL else None
            text = token.text if token and token.token_type == TokenType.STRING else ""
            may_split = not self.verbatim and _ONE_AMOUNT.fullmatch(text)
            if not token or may_split or not re.search("[a-zA-Z]", text):
                return super()._parse_interval(*args, **kwargs)
            token.text = "1 day"
            try:
                parsed = super()._parse_interval(*args, **kwargs)
            finally:
                token.text = text
            if parsed and (interval := parsed.find(exp.Interval, bfs=False)):
                interval.set("this", exp.Literal.string(text))
                interval.set("unit", None)
            return parsed

        def _parse_extract(self) -> Any:
            if not self.verbatim:
                return super()._parse_extract()
            part = self._parse_var_or_string()
            if not self._match_set((TokenType.FROM, TokenType.COMMA)):
                self.raise_error("Expected FROM after the date part")
            extract = self.expression(exp.Extract(this=part, expression=self._parse_assignment()))
            extract.meta[VERBATIM_KEY] = True
            return extract

        def _parse_simplified_pivot(self, *args: Any, **kwargs: Any) -> Any:
            pivot = super()._parse_simplified_pivot(*args, **kwargs)
            if self._match_set((TokenType.ORDER_BY, TokenType.LIMIT), advance=False):
                return self._parse_query_modifiers(_select_all(pivot))
            return pivot

        def _parse_semantic_view(self) -> exp.SemanticView:
            # sqlglot's own rule wants AS before an alias, and lets a clause be given twice.
            clauses: dict[str, Any] = {"this": self._parse_table_parts()}
            while self._curr and (word := self._curr.text.lower()) in CLAUSES and word not in clauses:
                self._advance()
                clauses[word] = self._parse_csv(self._parse_member)
            if self._match(TokenType.WHERE):
                clauses["where"] = self._parse_disjunction()
            if not self._match(TokenType.R_PAREN, advance=False):
                self.raise_error("Expected METRICS, FACTS, DIMENSIONS or WHERE, once each")
            return exp.SemanticView(**clauses)

        def _parse_member(self) -> Any:
            member = self._parse_disjunction()
            return self._parse_alias(member, explicit=bool(self._curr) and self._curr.text.lower() in CLAUSES)

        def _parse_lambda(self, alias: bool = False) -> Any:
            # In DuckDB `a -> b` reads JSON, except as a later argument of a function that takes a lambda.
            name, first = self.calls[-1] if self.calls else ("", 0)
            takes_lambda = name == "COLUMNS" or (name in TAKES_LAMBDA and self._index != first)
            self.LAMBDAS = base.LAMBDAS
            if ENGINES[dialect].arrow_reads_json and not takes_lambda:
                self.LAMBDAS = {kind: rule for kind, rule in base.LAMBDAS.items() if kind != TokenType.ARROW}
            return super()._parse_lambda(alias=alias)

    return Parser


def _mark_date_part(call: exp.Anonymous, dialect: str) -> None:
    """The `month` of DATEADD(month, ...) is a keyword, though it parses as a column."""
    position = ENGINES[dialect].date_part_positions.get(called(call))
    if position is not None and position < len(call.expressions):
        part = call.expressions[position]
        if isinstance(part, exp.Column) and not part.table and re.fullmatch(r"\w+", part.name):
            part.replace(exp.var(part.name))
