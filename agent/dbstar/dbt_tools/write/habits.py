"""How a project lays out and writes its models, so that a new one looks like the others."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from sqlglot import TokenType, exp
from sqlglot.dialects.dialect import Dialect

from dbstar.dbt_tools.survey.nodes import MART, Node
from dbstar.sql.analysis.ctes import named_tables
from dbstar.sql.render import render

_IMPORT = re.compile(r"\bas\s*\(\s*select\s+\*\s+from\s+\{\{", re.IGNORECASE)
_REPORT_PREFIXES = ("rpt_", "report_", "agg_", "mart_")
_WRITTEN_AS_GIVEN = (TokenType.STRING, TokenType.IDENTIFIER, TokenType.RAW_STRING, TokenType.HEREDOC_STRING)


@dataclass(frozen=True)
class Habits:
    folder: str
    """Where the models that people query are kept."""
    prefix: str
    upper_case: bool
    imports: bool
    """Whether each ref gets a CTE of its own at the top."""
    leading_commas: bool
    indent: int

    def described(self) -> str:
        parts = [
            f"{'upper' if self.upper_case else 'lower'}-case keywords",
            f"commas at the {'starts' if self.leading_commas else 'ends'} of lines",
            f"indents of {self.indent} spaces",
        ]
        return ", ".join(parts + ["a CTE at the top for each ref"] * self.imports)

    def write(self, tree: exp.Query, marks: Mapping[str, str], dialect: str) -> str:
        """`marks` are the names that stand for refs in the tree, with the name of each one's model."""
        if self.imports:
            _add_imports(tree, marks)
        sql = render(tree, dialect, pretty=True)
        tokens = Dialect.get_or_raise(dialect).tokenize(sql)
        texts = [
            range(token.start, token.end + 1) for token in tokens if token.token_type in _WRITTEN_AS_GIVEN
        ]
        parts, done = [], 0
        for text in (*texts, range(len(sql), len(sql))):
            parts += [self._styled(sql[done : text.start]), sql[text.start : text.stop]]
            done = text.stop
        return "".join(parts)

    def _styled(self, code: str) -> str:
        code = re.sub(r"\n((?:  )+)", lambda match: "\n" + " " * (len(match[1]) // 2 * self.indent), code)
        code = re.sub(r"\bSELECT\n +\*\n *FROM\b", "SELECT * FROM", code)
        code = re.sub(r"\n\), ", "\n)\n\n, " if self.leading_commas else "\n),\n\n", code)
        code = code.replace("\n)\nSELECT", "\n)\n\nSELECT")
        if self.leading_commas:
            code = re.sub(r",\n( +)", r"\n\1, ", code)
        return code if self.upper_case else code.lower()


def learn_habits(models: Sequence[Node], default_folder: str) -> Habits:
    """`models` are the project's own."""
    marts = [node for node in models if node.stage == MART] or models
    prefixes = [prefix for node in marts for prefix in _REPORT_PREFIXES if node.name.startswith(prefix)]
    prefix = _commonest(prefixes, "")
    alike = [node for node in marts if node.name.startswith(prefix)]
    texts = [node.fields.get("raw_code") or "" for node in marts if node.file.endswith(".sql")]
    whole = "\n".join(texts)
    indents = [
        len(match)
        for match in re.findall(r"\(\s*\n( +)\S", whole) + re.findall(r"(?im)^select\n( +)\w", whole)
    ]
    return Habits(
        _commonest([str(PurePosixPath(node.file).parent) for node in alike], default_folder),
        prefix,
        upper_case=whole.count("SELECT") > whole.count("select"),
        imports=sum(bool(_IMPORT.search(text)) for text in texts) * 2 > len(texts),
        leading_commas=len(re.findall(r"\n\s*,", whole)) > len(re.findall(r",\s*\n", whole)),
        indent=2 if indents and min(indents) == 2 else 4,
    )


def _commonest(choices: list[str], otherwise: str) -> str:
    return Counter(choices).most_common(1)[0][0] if choices else otherwise


def _add_imports(tree: exp.Query, marks: Mapping[str, str]) -> None:
    taken = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    imports: dict[str, exp.CTE] = {}
    for table in named_tables(tree):
        name = marks.get(table.name)
        if name and name not in taken:
            whole = exp.select("*").from_(table.name)
            imports.setdefault(name, exp.CTE(this=whole, alias=exp.TableAlias(this=exp.to_identifier(name))))
            table.set("this", exp.to_identifier(name))
            if table.alias.lower() == name:
                table.set("alias", None)
    if imports:
        own = tree.args.get("with_")
        tree.set(
            "with_", exp.With(expressions=[*imports.values(), *tree.ctes], recursive=own and own.recursive)
        )
