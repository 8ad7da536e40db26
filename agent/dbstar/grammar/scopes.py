"""What each condition is about: the visits, not the people, in `people with no visits in 2023`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from dbstar.grammar.meaning import About, Part
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.names import is_participle
from dbstar.spec.schema import Schema
from dbstar.spec.schema.tables import CLASSIFIERS
from dbstar.spec.terms import (
    Compare,
    Condition,
    During,
    Either,
    Entity,
    Field,
    Is,
    Like,
    Measure,
    Missing,
    Related,
    subject_of,
)
from dbstar_profiling.naming.synonyms import ABBREVIATIONS
from dbstar_profiling.words import plural, split_name


@dataclass
class _Scope:
    owner: Entity
    entity: Entity
    table: str
    """The table whose rows its conditions test: the entity's, or one that links it to the owner."""
    negated: bool = False
    tests: list[Compare] = field(default_factory=list)
    contents: list[Condition | _Scope] = field(default_factory=list)


class Scopes:
    """Takes a question's mentions and conditions in the order spoken."""

    def __init__(self, schema: Schema, table: str, subject: Entity, named: Sequence[Entity]) -> None:
        """`named` are the things that are shown, counted or grouped by, so that a mention adds nothing."""
        self._schema = schema
        self._subject = self._latest = subject
        self._named = list(named)
        self._mentioned = {entity.table for entity in named}
        self._stack = [_Scope(subject, subject, table)]
        self._referred: list[tuple[_Scope, Entity]] = []
        self._used: set[str] = set()
        self._undescribed: Entity | None = None
        """The things just mentioned, of which nothing has yet been said."""

    def take(self, part: Part) -> None:
        if isinstance(part, Condition):
            self._check_said_of(part)
        if part != "verb":
            self._undescribed = part.entity if isinstance(part, About) else None
        if part == "and":
            self._latest = self._subject
        elif isinstance(part, About):
            self._mention(part.entity, part.negated)
        elif isinstance(part, Compare) and isinstance(part.operand, Measure):
            self._test(part, part.operand)
        elif isinstance(part, Compare) and not isinstance(part.operand, Field):
            raise Misfit("That comparison needs groups to compare.")
        elif isinstance(part, Condition):
            self._place(part)

    def _check_said_of(self, condition: Condition) -> None:
        """`Teachers in Canada` says nothing of the pupils, though only they have a country."""
        schema, things, column = self._schema, self._undescribed, subject_of(condition)
        if not things or not isinstance(column, Field) or column.qualified or isinstance(condition, During):
            return
        own = (self._subject.table, self._stack[0].table)
        is_own = any(table == column.table or schema.is_line_of(table, column.table) for table in own)
        is_related = schema.determines(things.table, column) or schema.determines(column.table, things)
        if not is_own and not is_related and things.table not in own:
            raise Unclear(f"{things.table} has no {column.column}; that is a column of {column.table}.")

    def conditions(self) -> list[Condition]:
        for scope, entity in self._referred:
            key = self._schema.key(entity)
            if entity.table not in self._used and key and self._schema.can_be_null(scope.table, key[0]):
                scope.contents.append(Missing(key[0], negated=True))
        return self._frozen(self._stack[0])

    def _frozen(self, scope: _Scope) -> list[Condition]:
        conditions = [
            Related(c.owner, c.entity, tuple(self._frozen(c)), c.negated, tuple(c.tests), c.table)
            if isinstance(c, _Scope)
            else c
            for c in scope.contents
        ]
        refuse_contradictions(conditions)
        return conditions

    def _home(self, target: Field | Entity) -> _Scope | None:
        """The outermost open scope whose rows each have one `target`. A denied thing keeps its columns."""
        inner = self._stack[-1]
        if inner.entity.table == target.table and (inner.negated or inner.tests):
            return inner
        return next((scope for scope in self._stack if self._schema.determines(scope.table, target)), None)

    def _mention(self, entity: Entity, negated: bool) -> None:
        if entity.as_state and entity.table != self._subject.table:
            raise Unclear(f"That sounds like a state, which having a row in {entity.table} doesn't prove.")
        self._mentioned.add(entity.table)
        home = self._home(entity)
        if negated or not home:
            self._open(entity, negated)
        elif entity not in self._named:
            if home is not self._stack[-1] and self._stack[-1].negated:
                raise Unclear("It isn't clear how far the 'no' or 'not' reaches.")
            self._referred.append((home, entity))
        self._latest = entity

    def _open(self, entity: Entity, negated: bool) -> _Scope:
        owner = self._latest
        if owner.table == entity.table:
            raise Misfit(f"The rows of {entity.table} can't be related to each other.")
        parent = self._home(owner)
        if parent is None:
            raise Misfit(f"No known join connects {owner.table} and {self._stack[0].table}.")
        del self._stack[self._stack.index(parent) + 1 :]
        scope = _Scope(owner, entity, self._schema.bridge([entity, owner], self._mentioned), negated)
        parent.contents.append(scope)
        self._stack.append(scope)
        return scope

    def _test(self, test: Compare, measure: Measure) -> None:
        scope, entity = self._stack[-1], Entity(measure.of.table, measure.of.via)
        if not scope.tests or scope.tests[0].operand != replace(measure, only=()):
            self._mentioned.add(entity.table)
            if self._latest.table == entity.table:
                self._latest = self._subject
            if self._schema.determines(self._latest.table, entity):
                raise Misfit(f"Each row of {self._latest.table} has only one of {entity.table}.")
            scope = self._open(entity, negated=False)
            scope.contents += measure.only
        scope.tests.append(replace(test, operand=replace(measure, only=())))
        self._latest = entity

    def _place(self, condition: Condition) -> None:
        inner = self._stack[-1]
        if isinstance(condition, During) and condition.field is None:
            if len(self._stack) > 1:
                condition = During(condition.periods, self._time_of(inner))
            elif inner.table != self._subject.table and self._schema.is_event(inner.table):
                # "Which doctor saw the most patients in May" goes by the visits that relate the two.
                dated = self._schema.time_of(inner.table) if self._schema.lasts(self._subject.table) else None
                condition = replace(condition, field=dated)
            else:
                self._check_bare_period()
            inner.contents.append(condition)
            return
        subject = subject_of(condition)
        options = condition.options if isinstance(condition, Either) else (condition,)
        subjects = [subject_of(option) for option in options]
        homes = [self._home(each) if each else None for each in subjects]
        if subject is None or None in subjects or any(home is not homes[0] for home in homes):
            raise Misfit("The two sides of an 'or' must be about the same things.")
        self._used.update(each.table for each in subjects if each)
        for option in options:
            self._check(option, homes[0])
        if homes[0]:
            homes[0].contents.append(condition)
        else:
            entity = Entity(subject.table, subject.via)
            self._open(entity, negated=False).contents.append(condition)

    def _check_bare_period(self) -> None:
        schema, subject, latest = self._schema, self._subject.table, self._latest.table
        dates = schema.event_dates(subject)
        if latest != subject and schema.is_event(latest) and dates:
            message = f"The period could go by the dates of {subject} or of {latest}."
            dates = dates + schema.event_dates(latest)
        elif len(dates) == 1 and schema.lasts(subject):
            message = f"The period could go by {subject}.{dates[0].column}, or by what they did in it."
        else:
            return
        names = (" ".join([*schema.table_words(f.table), *schema.own_words(f)]) for f in dates)
        unclear = Unclear(message, "time", tuple(names))
        unclear.rewordings += [(Entity(subject), words) for words in with_events(subject, schema)]
        raise unclear

    def _time_of(self, scope: _Scope) -> Field:
        schema, named = self._schema, scope.entity.table
        # "Products with customers in May" goes by the sales that relate them, and not by who was new.
        is_related = schema.lasts(named) and schema.is_dated(scope.table)
        return schema.time_of(named if schema.is_dated(named) and not is_related else scope.table)

    def _check(self, condition: Condition, home: _Scope | None) -> None:
        schema, column = self._schema, subject_of(condition)
        assert isinstance(column, Field)
        self._check_owner(condition, column, home)
        if home is None:
            if isinstance(condition, Is) and not condition.named:
                raise Misfit(f"That value is in {column.table}, which the question doesn't mention.")
            is_denial = isinstance(condition, Is | Like | Missing) and condition.negated
            if is_denial or isinstance(condition, Missing) or getattr(condition, "operator", "") == "<>":
                raise Unclear(
                    f"There are several {column.table} for each, so that could be said of one or of all."
                )
            if isinstance(condition, Compare) and schema.is_flow(column):
                raise row_or_total(column, schema)
            if isinstance(condition, Compare) and schema.dates(column.table):
                message = f"{column.table} has {column.column} at several dates: any of them, or the latest?"
                raise Unclear(message, column, (" ".join([*schema.table_words(column.table), "with {}"]),))
        elif isinstance(condition, Is) and not condition.named:
            self._check_bare_value(column, home)

    def _check_owner(self, condition: Condition, column: Field, home: _Scope | None) -> None:
        """`Closed cases` and `cases opened in May` say nothing of the accounts that they belong to."""
        schema, table = self._schema, column.table
        is_state = (
            isinstance(condition, Is)
            and not condition.named
            and (
                bool(schema.flag_sides(column))
                or "status" in split_name(column.column)
                or any(
                    is_participle(value.lower()) for value in map(str, condition.values) if value.islower()
                )
            )
        )
        if not (column.described or is_state) or table in self._mentioned:
            return
        # "People ordered in May" names the orders as well as their date.
        is_deed = home is None and isinstance(condition, During) and schema.dates_own_table(column)
        if not is_deed and not (home and (home.table == table or schema.is_line_of(home.table, table))):
            raise Misfit(f"That describes {table} ({column.column}), which the question doesn't mention.")

    def _check_bare_value(self, column: Field, home: _Scope) -> None:
        schema = self._schema
        if schema.is_label(column):
            if any(e.table == column.table and e.plural for e in (self._subject, self._latest)):
                raise Misfit(f"That value is the name of one of the {column.table}; say 'named' before it.")
        elif column.table not in self._mentioned | {home.table}:
            # A value missing from the column that was meant must not be answered from a look-alike.
            last_word = _kind(column)
            for table in filter(lambda name: schema.determines(home.table, Entity(name)), schema.tables):
                for other in schema.fields(table):
                    is_nearer = table != column.table and not schema.determines(column.table, other)
                    # The types of two kinds of thing are unrelated, unless they have a value in common.
                    values = [set(dict(schema.column(each).common_values)) for each in (column, other)]
                    is_other_kind = CLASSIFIERS.issuperset(last_word) and values[0].isdisjoint(values[1])
                    if is_nearer and _kind(other) == last_word and not is_other_kind:
                        raise Unclear(
                            f"That value is in {column.table}.{column.column}, but the question may mean "
                            f"{other.table}.{other.column}; name the column."
                        )


def _kind(column: Field) -> list[str]:
    """What a column holds: a `state_name` holds states."""
    words = split_name(column.column)
    return words[-2:-1] if words[1:] and ABBREVIATIONS.get(words[-1], words[-1]) == "name" else words[-1:]


def with_events(table: str, schema: Schema) -> list[str]:
    """Rewordings that say what lasting things did."""
    events = (link.table for link in schema.links if link.ref_table == table and schema.is_event(link.table))
    return [" ".join(["{} with", *plural(schema.noun(name))]) for name in events]


def row_or_total(field: Field, schema: Schema) -> Unclear:
    message = f"'{field.column}' could be that of one row of {field.table}, or their total."
    return Unclear(message, field, ("a sum of {}", " ".join([*schema.table_words(field.table), "with {}"])))


def refuse_contradictions(conditions: Sequence[Condition]) -> None:
    chosen = [c.field for c in conditions if isinstance(c, Is) and not c.negated]
    chosen += [
        c.operand
        for c in conditions
        if isinstance(c, Compare) and c.operator == "=" and isinstance(c.operand, Field)
    ]
    denied = [c.field for c in conditions if isinstance(c, Is) and c.negated]
    for column in chosen:
        if chosen.count(column) > 1 or column in denied:
            message = f"One row has only one {column.column}; say 'or' for rows that have either value."
            raise Unclear(message, "and", ("or",))
    periods = [c for c in conditions if isinstance(c, During)]
    for one in periods:
        others = [other for other in periods if other is not one and other.field == one.field]
        if others and all(period.start and period.end for period in one.periods):
            raise Unclear("One row has only one date; say 'or' for rows in either period.", "and", ("or",))
