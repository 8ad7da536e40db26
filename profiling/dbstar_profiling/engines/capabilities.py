"""The ways in which engines differ. Defaults are standard SQL on a remote engine that bills."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Engine:
    name: str
    """As sqlglot, dbt and MetricFlow know it."""
    title: str
    is_local: bool = False
    """Runs in this process on the user's own files: nothing is billed, and no query is a round trip."""
    has_tasks: bool = False
    """Can run a query on a schedule of its own."""

    # Names and text
    upper_cases_names: bool = False
    """An unquoted name is stored in capitals."""
    ignores_case: bool = False
    """Even in quoted names."""
    implied_schema: str | None = None
    """The schema that `database.table` means."""
    row_id: str | None = None
    backslash_escapes: bool = False

    # Syntax
    dotted_members: bool = False
    """`a.b` may be a member of the column `a`, and a table's name alone is its whole row."""
    dotted_sequences: bool = False  # seq.NEXTVAL
    chained_calls: bool = False  # name.upper()
    positional_columns: bool = False  # $1
    knows_user: bool = False  # CURRENT_USER, CURRENT_ROLE
    tilde_searches: bool = False
    """`~` looks for a match anywhere in the text."""
    arrow_reads_json: bool = False
    """`->` is a lambda only in a function that takes one."""
    double_arrow_chains_statements: bool = False
    misread_functions: frozenset[str] = frozenset()
    """sqlglot takes these for other functions, so they are never given a typed node."""
    functions_with_suffix: frozenset[str] = frozenset()
    """Keywords may follow their closing bracket."""
    date_part_positions: Mapping[str, int] = field(default_factory=dict)
    """Which argument of a function is a bare date part."""

    # What a query means
    implies_recursive: bool = False
    """A CTE may read itself without the keyword."""
    many_recursive_branches: bool = False
    renames_repeated_columns: bool = False
    order_sees_aliases_first: bool = False
    """Inside an expression too."""
    projections_expand: bool = False
    """One projection may give several columns: COLUMNS(...), `* LIKE`, or an unnested struct."""
    using_columns_first: bool = False
    pivot_names_keep_quotes: bool = False
    functions_name_their_rows: bool = False
    """A table function with no alias goes by its own name."""
    flattened_row_key: tuple[str, ...] = ()
    """The columns that tell apart the rows of a flattened value."""
    values_columns: tuple[str, int]
    """What the columns of VALUES are called, and the first one's number."""
    keeps_offset: tuple[str, str] | None = None
    """A type whose dates go by each value's own offset, and the type whose dates go by the session's zone."""
    loosely_typed: bool = False
    """Date arithmetic keeps a DATE, and JSON is cast and flattened without saying its type."""

    # SQL to write, with `{}` for each argument
    edit_distance: str
    list_length: str
    json_text: str
    to_epoch_seconds: str
    from_epoch_milliseconds: str
    try_parse_time: str
    time_directives: Mapping[str, str] = field(default_factory=dict)
    """The engine's own spelling of strptime's directives, where it has one."""
    count_combinations: str
    bitmap: str | None = None
    """The integers from 0 to a known bound, as bits that BIT_COUNT counts and `&` intersects."""
    unnests_in_step: bool = False
    """Several UNNESTs in one SELECT give their lists' items side by side."""
    block_sample: str | None = None
    """A repeatable percentage of a table's blocks, where reading fewer costs less."""
    quick_sample: str | None = None
    """The same where nothing is billed, but skipping blocks saves time."""
    inline_cte: str = ""

    def time_format(self, strptime: str) -> str:
        return re.sub("%.", lambda found: self.time_directives.get(found[0], found[0]), strptime)
