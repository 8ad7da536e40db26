"""The facts about rows in words, for people and for prompts."""

from __future__ import annotations

from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.words import counted


def row_remarks(table: TableProfile, with_figures: bool = True) -> list[str]:
    """One sentence for each fact, with its evidence. Without figures, nothing from the data is quoted."""

    def bracketed(count: int | None, noun: str, evidence: str) -> str:
        parts = [counted(count, noun)] if with_figures and count is not None else []
        return f" ({'; '.join([*parts, evidence])})"

    found = []
    if history := table.history:
        whose = f" of each {' + '.join(history.key)}" if history.key else ""
        dates = (
            f"from {history.valid_from} to {history.valid_to}"
            if history.valid_from and history.valid_to
            else ""
        )
        flag = f"{history.current_flag} marks the current one" if history.current_flag else ""
        how = " and ".join(filter(None, [dates, flag])) or f"until {history.valid_to}"
        found.append(
            f"Holds versions{whose}, {how}{bracketed(history.past_rows, 'past row', history.evidence)}."
        )
    if deletion := table.deletion:
        basis = bracketed(deletion.deleted_rows, "deleted row", deletion.evidence)
        found.append(f"Keeps deleted rows, marked by {deletion.column}{basis}.")
    if copies := table.redelivery:
        latest = f"; the greatest {copies.loaded_at} is the one to keep" if copies.loaded_at else ""
        basis = bracketed(copies.extra_rows, "extra row", copies.evidence)
        found.append(f"One {' + '.join(copies.key)} may be loaded more than once{latest}{basis}.")
    for key in table.broken_keys:
        basis = bracketed(key.extra_rows, "extra row", key.evidence)
        found.append(f"The key {' + '.join(key.columns)} repeats{basis}.")
    return found


def figure_remarks(column: ColumnProfile) -> list[str]:
    found = [f"in {column.unit}"] if column.unit else []
    if figure := column.non_additive:
        found.append(
            {
                "balance": f"a level, not to be added over {figure.over}",
                "distinct": f"a distinct count, not to be added over {figure.over}",
                "lifetime": "a lifetime figure, which belongs to no period",
            }[figure.kind]
            + f" ({figure.evidence})"
        )
    return found + ["holds NaN or infinity"] * column.has_non_finite
