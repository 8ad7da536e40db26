"""The chains of references between tables."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.names import same_name
from dbstar.spec.schema.tables import Tables, role_words
from dbstar.spec.terms import Entity, Field, Link

Path = tuple[Link, ...]
_MAX_HOPS = 5


class Joins(Tables):
    @cached_property
    def _paths(self) -> dict[str, dict[str, list[Path]]]:
        return {}

    def _paths_from(self, table: str) -> dict[str, list[Path]]:
        if table not in self._paths:
            found: dict[str, list[Path]] = {table: [()]}
            frontier: list[Path] = [()]
            for _ in range(_MAX_HOPS):
                frontier = [
                    (*path, link)
                    for path in frontier[:200]
                    for link in self.links
                    if link.table == (path[-1].ref_table if path else table)
                    and link.ref_table not in (table, *(step.ref_table for step in path))
                ]
                for path in frontier:
                    found.setdefault(path[-1].ref_table, []).append(path)
            self._paths[table] = found
        return self._paths[table]

    def determines(self, table: str, target: Field | Entity) -> bool:
        """Whether each row of the table has at most one `target`."""
        return (target.via.table if target.via else target.table) in self._paths_from(table)

    def path(self, table: str, target: Field | Entity) -> Path:
        """The one chain of references to `target`. At each step, a table's own reference outranks a chain."""
        if target.via:
            return (*self.path(table, Entity(target.via.table)), target.via)
        paths = self._paths_from(table).get(target.table, [])
        paths = [path for path in paths if len(path) <= 1] or paths
        paths = [path for path in paths if not any(self._is_detour(path, other) for other in paths)]
        if not paths:
            raise Misfit(f"No known join leads from {table} to {target.table}.")
        if len(paths) > 1:
            routes = " or ".join(" then ".join(f"{k.table}.{k.columns[0]}" for k in p) for p in paths[:3])
            roles = tuple(dict.fromkeys(" ".join(role_words(path[-1])) for path in paths))
            suffix = " {}" if isinstance(target, Field) else ""
            message = f"{table} joins to {target.table} in more than one way: by {routes}."
            raise Unclear(message, target, tuple(role + suffix for role in roles))
        for link in paths[0]:
            if rival := self._rival(link):
                role = " ".join(role_words(link))
                message = f"{link.table} joins to {link.ref_table} as its {role}, and also through {rival}."
                raise Unclear(message, target, (role + " {}" * isinstance(target, Field),))
        return paths[0]

    def passed_over(self, table: str, target: Field | Entity) -> set[str]:
        """The tables that only the longer ways to `target` go through."""
        paths = [] if target.via else self._paths_from(table).get(target.table, [])
        return {k.ref_table for path in paths for k in path} - {
            k.ref_table for k in min(paths, key=len, default=())
        }

    def _is_detour(self, path: Path, direct: Path) -> bool:
        """Whether a chain goes the long way round from a table that names the target itself."""
        if len(path) <= len(direct):
            return False
        at = next(at for at, link in enumerate(direct) if link != path[at])
        rest = direct[at + 1 :]
        rejoins = path[len(path) - len(rest) :] == rest
        return rejoins and direct[at] not in self.versions and not self._is_role(direct[at])

    def has_twin(self, link: Link) -> bool:
        return sum((k.table, k.ref_table) == (link.table, link.ref_table) for k in self.links) > 1

    def _is_role(self, link: Link) -> bool:
        """Whether a reference says what its target is to it, as `head` does, and doesn't just name it."""
        target = self.table_words(link.ref_table)
        names_it = any(same_name([word], [other]) for word in role_words(link) for other in target)
        return not names_it and link not in self.versions and link.columns != link.ref_columns

    def _rival(self, link: Link) -> str | None:
        """A table that relates the two ends of a role plainly: a team's members are not its captain."""
        if not self._is_role(link):
            return None
        plain = {(k.table, k.ref_table) for k in self.links if not self._is_role(k)}
        ends = {link.table, link.ref_table}
        return next(
            (t for t in self.tables if t != link.table and all((t, end) in plain for end in ends - {t})), None
        )

    def can_be_null(self, table: str, field: Field) -> bool:
        """Whether a row of the table may have no value for the field, here or on the way to it."""
        path = self.path(table, field)
        columns = [field, *(Field(link.table, column) for link in path for column in link.columns)]
        return any(self.column(c).null_count != 0 for c in columns) or not self._whole_links.issuperset(path)

    def bridge(self, targets: Iterable[Field | Entity], mentioned: Iterable[str] = ()) -> str:
        """The one coarsest table each of whose rows has at most one of every target."""
        targets = list(targets)
        names = list(dict.fromkeys(target.table for target in targets))
        found = [t for t in self.tables if all(self.determines(t, target) for target in targets)]
        if own := [table for table in names if table in found]:
            # Where two tables refer to each other, the reference that is no role relates them.
            return min(
                own,
                key=lambda t: any(
                    k.table == t and k.ref_table in own and self._is_role(k) for k in self.links
                ),
            )
        found = [table for table in found if table in set(mentioned)] or found
        found = [table for table in found if not self.is_backstage(table)] or found
        found = [
            t for t in found if not any(o != t and self.determines(t, Entity(o)) for o in found)
        ] or found
        if not found:
            raise Misfit(f"No known join connects {' and '.join(names)}.")
        if len(found) > 1:
            raise Unclear(
                f"{' and '.join(names)} are connected in more than one way: through {' or '.join(found)}."
            )
        return found[0]
