"""From the parts of a question to one request, filling in only what English leaves no doubt about."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dbstar.builtin.likelihood import item_of
from dbstar.builtin.meaning import (
    About,
    By,
    Compare,
    Condition,
    During,
    Either,
    Entity,
    Field,
    Grain,
    Is,
    Item,
    Label,
    Measure,
    Overall,
    Part,
    Quantity,
    Rank,
    Ratio,
    Related,
    Request,
    Share,
    Show,
    Sort,
    Top,
    is_additive,
    measures_in,
    passes_at_zero,
)
from dbstar.builtin.refusal import Misfit, Unclear
from dbstar.builtin.schema import KEY_WORDS, Schema
from dbstar.builtin.scopes import Scopes
from dbstar.builtin.typecheck import checked
from dbstar_profiling.words import split_name

_NAMES_ITS_OWNER = KEY_WORDS | {"name", "title", "description"}


def interpret(parts: Sequence[Part], schema: Schema) -> Request:
    """Raises Misfit or Unclear."""
    return _Interpreter([checked(part, schema) for part in parts], schema).request()


class _Interpreter:
    def __init__(self, parts: list[Part], schema: Schema) -> None:
        self.schema = schema
        self.parts = _with_later_columns(parts)
        self.shown: list[Item] = list(dict.fromkeys(p.item for p in self.parts if isinstance(p, Show)))
        self.names_its_columns = "instead" in parts or any(isinstance(p, About) and p.owns for p in parts)
        self.groups: list[Label] = []
        self.rank: Rank | None = None
        self.limit: int | None = None
        self.subject = self._entity_before(len(self.parts), first=True)
        self.ranked = self.subject

    def _entity_before(self, position: int, first: bool = False) -> Entity | None:
        items = [item_of(part) for part in self.parts[:position] if isinstance(part, Show | About)]
        entities = [item for item in items if isinstance(item, Entity)]
        return entities[0 if first else -1] if entities else None

    def request(self) -> Request:
        if any(isinstance(part, Either) for part in self.parts) and "and" in self.parts:
            raise Unclear("With both 'and' and 'or', it isn't clear which conditions go together.")
        self._read_groups_and_rank()
        self._total_bare_amounts()
        sorts = [part for part in self.parts if isinstance(part, Sort)]
        keys = [*self.shown, *([self.rank.key] if self.rank else []), *(sort.key for sort in sorts)]
        tests_groups = self.subject is None and bool(self._quantity_tests())
        is_grouped = tests_groups or any(isinstance(key, Quantity) for key in keys)
        request = self._grouped() if is_grouped else self._listed()
        request.mentioned = self._mentioned()
        self._order(request, sorts)
        return request

    def _quantity_tests(self) -> list[Compare]:
        return [
            part for part in self.parts if isinstance(part, Compare) and isinstance(part.operand, Quantity)
        ]

    def _read_groups_and_rank(self) -> None:
        tops = [part for part in self.parts if isinstance(part, Top) and part != Top(None)]
        ranks = [(at, part) for at, part in enumerate(self.parts) if isinstance(part, Rank)]
        asks_for_things = all(isinstance(item, Entity) for item in self.shown)
        for at, part in enumerate(self.parts):
            if not isinstance(part, By):
                continue
            key = part.item
            is_amount = isinstance(key, Field) and (self.schema.is_quantity(key) or self.schema.is_time(key))
            is_key = is_amount and (bool(tops) or (asks_for_things and self.schema.is_flow(key)))  # type: ignore[arg-type]
            if isinstance(key, Quantity) or (is_key and part.word == "by" and not ranks):
                if tops and tops[0].descending is None:
                    raise Misfit("Say 'top' or 'bottom' before the number.")
                ranks.append((at, Rank(key, not tops or bool(tops[0].descending))))
            else:
                self._check_per(part)
                self.groups.append(key)
        if len(tops) > 1 or len(ranks) > 1:
            raise Misfit("The question ranks by more than one thing.")
        if tops and not ranks:
            raise Misfit("Say what to rank by, as in 'top 5 ... by ...'.")
        if ranks:
            at, self.rank = ranks[0]
            if tops and tops[0].descending is False and self.rank.descending:
                raise Misfit("The question ranks both ways at once.")
            self.ranked = self._entity_before(at)
            self.limit = tops[0].count if tops else None
            if self.groups and not set(self.groups) <= set(self.shown):
                raise Misfit("Ranking within groups needs a model.")

    def _check_per(self, by: By) -> None:
        """`The average amount per person` is either one figure or one for each person."""
        for item in self.shown:
            if by.word != "per" or not isinstance(item, Measure) or not isinstance(item.of, Field):
                continue
            if item.function == "avg" and self.schema.is_flow(item.of) and not isinstance(by.item, Field):
                if by.item == Entity(item.of.table):
                    continue
                message = "That could be an average for each one, or one average of their totals."
                unclear = Unclear(message, "per", ("for each",))
                unclear.rewordings.append((item.of, "sum of {}"))
                raise unclear

    def _total(self, field: Field) -> Measure:
        """The measure that a bare column stands for where there are several values of it."""
        if self.schema.is_flow(field):
            return Measure("sum", field)
        if not self.schema.is_quantity(field):
            raise Misfit(f"There are several values of {field.column} for each row of the answer.")
        message = f"There are several values of {field.column} to combine, and no word says how."
        raise Unclear(message, field, ("total {}", "average {}", "maximum {}", "minimum {}"))

    def _fixes(self, labels: Sequence[object], field: Field) -> bool:
        """Whether the labels leave the field only one value."""
        return field in labels or any(
            self.schema.determines(label.table, field)
            for label in labels
            if isinstance(label, Entity) or (isinstance(label, Field) and self._identifies(label))
        )

    def _identifies(self, field: Field) -> bool:
        return self.schema.is_label(field) or [field] == self.schema.key(Entity(field.table, field.via))

    def _total_bare_amounts(self) -> None:
        schema, shown = self.schema, self.shown
        amounts = [item for item in shown if isinstance(item, Field) and schema.is_quantity(item)]
        if self.groups:
            loose = [field for field in amounts if not self._fixes(self.groups, field)]
        elif not self.rank and "list" not in self.parts and len(amounts) == len(shown):
            is_sorted = any(isinstance(part, Sort) for part in self.parts) or "distinct" in self.parts
            is_mass = all(
                schema.is_flow(f) and (not f.plural or f.column.lower()[-1] == "s") for f in amounts
            )
            loose = amounts if is_mass and not is_sorted else []
        else:
            loose = []
        self.shown = [
            self._total(item) if isinstance(item, Field) and item in loose else item for item in shown
        ]
        labels = [self.ranked] if self.ranked else self.shown
        if self.rank and isinstance(key := self.rank.key, Field) and not self._fixes(labels, key):
            self.rank = Rank(self._total(key), self.rank.descending)
            self.shown = [self.rank.key if item == key else item for item in self.shown]
        for at, part in enumerate(self.parts):
            if isinstance(part, Sort) and isinstance(part.key, Field) and part.key in loose:
                self.parts[at] = replace(part, key=self._total(part.key))
            if (
                isinstance(part, Compare)
                and isinstance(field := part.operand, Field)
                and schema.is_flow(field)
            ):
                owners = [self._entity_before(at), *self.groups] if self.subject else [*shown, *self.groups]
                counted = [m.of for item in shown for m in measures_in(item) if isinstance(m, Measure)]
                if self._fixes([*owners, *counted], field) or any(c.table == field.table for c in counted):
                    continue
                if split_name(field.column)[0] == "total":
                    self.parts[at] = replace(part, operand=Measure("sum", field))
                elif not self.subject:
                    message = f"'{field.column}' could be that of one row of {field.table}, or their total."
                    table = " ".join(schema.table_words(field.table))
                    raise Unclear(message, field, ("a sum of {}", f"{table} with {{}}"))

    def _listed(self) -> Request:
        schema = self.schema
        if any(isinstance(item, Grain) for item in (*self.shown, *self.groups)):
            raise Misfit("Say what to count or total for each period.")
        if self.groups and not all(isinstance(group, Entity) or group in self.shown for group in self.groups):
            raise Misfit("Say what to count or total for each group.")
        columns = [item for item in (*self.groups, *self.shown) if isinstance(item, Field | Entity)]
        subject = self.subject or next((g for g in self.groups if isinstance(g, Entity)), None)
        if subject in self.groups and all(
            isinstance(i, Field) and self._fixes([subject], i) for i in self.shown
        ):
            has_name = any(isinstance(item, Field) and self._identifies(item) for item in self.shown)
            columns = [column for column in columns if column != subject or not has_name]
        owner = self.ranked if self.rank and self.ranked else subject
        root = schema.bridge([*([owner] if owner else []), *columns], self._mentioned())
        self._check_ownership(columns, subject)
        if self.rank:
            key = self.rank.key
            if (owner and root != owner.table) or (
                isinstance(key, Field) and not schema.determines(root, key)
            ):
                raise Misfit("Ranking one kind of thing to list another needs a model.")
            if isinstance(key, Field) and not (schema.is_number(key) or schema.is_time(key)):
                raise Misfit(f"{key.column} holds nothing to rank by.")
        subject = subject or Entity(root)
        request = Request(list(dict.fromkeys(columns)), root=root)
        request.conditions = self._conditions(self.parts, root, subject, columns)
        kinds = [column for column in columns if isinstance(column, Field) and not self._identifies(column)]
        asks_for_kinds = len(kinds) == len(columns) and not self.names_its_columns and not self.rank
        is_categorical = not any(map(schema.is_number, kinds)) and not any(k.qualified for k in kinds[1:])
        request.distinct = "distinct" in self.parts or bool(
            self.groups and not self.subject and kinds == columns
        )
        request.distinct |= asks_for_kinds and is_categorical and len(kinds) == 1
        if request.distinct and self.rank:
            raise Misfit("Ranking different values needs a model.")
        return request

    def _check_ownership(self, columns: Sequence[Field | Entity], subject: Entity | None) -> None:
        """`The names of these things` is never the names of some other things."""
        mentioned = self._mentioned()
        for column in columns:
            if (
                subject
                and isinstance(column, Field)
                and not column.qualified
                and column.table not in mentioned
            ):
                words = split_name(column.column)
                is_generic = _NAMES_ITS_OWNER.issuperset(self.schema.own_words(column)) and len(words) < 2
                if is_generic or not self.schema.determines(subject.table, column):
                    raise Misfit(f"{subject.table} has no column called {column.column}.")

    def _mentioned(self) -> set[str]:
        return {item.table for item in map(item_of, self.parts) if isinstance(item, Entity)}

    def _conditions(
        self, parts: Sequence[Part], table: str, subject: Entity, named: Sequence[object]
    ) -> list[Condition]:
        entities = [item for item in (subject, *named) if isinstance(item, Entity)]
        scopes = Scopes(self.schema, table, subject, entities)
        for part in parts:
            scopes.take(part)
        return scopes.conditions()

    def _grouped(self) -> Request:
        schema = self.schema
        labels = [item for item in self.shown if isinstance(item, Label)]
        quantities = [item for item in self.shown if isinstance(item, Quantity)]
        groups = self._all_groups(labels, quantities)
        request = Request([*self._shown_groups(labels), *labels, *quantities], groups=groups)
        request.shown = list(dict.fromkeys(request.shown))
        request.overall = next((part.function for part in self.parts if isinstance(part, Overall)), None)
        tests = self._quantity_tests()
        # A test is of the groups unless it follows the mention of some other things.
        for test in tests:
            owner = self._entity_before(self.parts.index(test))
            measure = measures_in(test.operand)[0]
            is_own = isinstance(measure, Measure) and owner is not None and owner.table == measure.of.table
            if groups and (owner is None or owner in groups or is_own):
                request.tests.append(test)
            elif not isinstance(test.operand, Measure):
                raise Misfit("That comparison needs groups to compare.")
        if not groups and tests and (counted := _counted_field(quantities)):
            request = Request([counted], groups=[counted], tests=tests, overall="count")
        request.order = [(self.rank.key, self.rank.descending)] if self.rank else []
        request.order += [
            (p.key, False) for p in self.parts if isinstance(p, Sort) and isinstance(p.key, Quantity)
        ]
        measures = list(dict.fromkeys(m for item in request.quantities for m in measures_in(item)))
        own = [measure for measure in measures if isinstance(measure, Measure)]
        if own and len(own) < len(measures):
            raise Misfit("A defined metric can't be mixed with other figures without a model.")
        if request.overall and (self.rank or len(request.groups) != 1 or len(request.quantities) != 1):
            raise Misfit("An average of totals can't also be grouped or ranked without a model.")
        if own:
            self._filter_measures(request, own)
        else:
            request.conditions = self._metric_conditions(request)
        counts = {m for m in own if m.function in ("count", "distinct")}
        wants_fewest = self.rank is not None and not self.rank.descending and self.rank.key in counts
        averages_counts = request.overall not in (None, "count") and bool(counts)
        averages_counts = averages_counts and isinstance(request.groups[0], Entity)
        low = [test for test in request.tests if passes_at_zero(test)]
        admits_none = len(low) == len(request.tests) and any(is_additive(test.operand) for test in low)
        request.keeps_empty_groups = bool(own) and (wants_fewest or averages_counts or admits_none)
        if self.rank and not request.groups:
            raise Misfit("The question ranks one kind of thing and measures another.")
        for group in request.groups:
            if isinstance(group, Entity) and own and all(schema.determines(group.table, m.of) for m in own):
                raise Misfit(f"Each row of {group.table} has only one such value.")
        return request

    def _all_groups(self, labels: list[Label], quantities: list[Quantity]) -> list[Label]:
        groups = list(self.groups)
        if self.rank and quantities and not groups and self.rank.key not in quantities and not labels:
            raise Misfit("The question ranks one kind of thing and measures another.")
        if quantities and labels and not groups and not self.rank:
            extremes = any(isinstance(q, Measure) and q.function in ("min", "max") for q in quantities)
            if extremes or isinstance(self.shown[-1], Label):
                raise Misfit("Say 'by' or 'for each' before what to group by.")
        facts = {
            m.of.table
            for q in [*quantities, self.rank and self.rank.key]
            for m in measures_in(q)
            if isinstance(m, Measure)
        }
        owner = self.ranked if self.rank else self.subject
        fields = [label for label in labels if isinstance(label, Field)]
        if owner and labels and (owner.table not in facts or owner in labels) and (self.rank or not groups):
            if not all(self._fixes([owner], field) for field in fields):
                raise Misfit(f"The columns asked for aren't those of {owner.table}.")
            if self.rank or owner in labels or any(map(self._identifies, fields)):
                groups.append(owner)
        self._check_ownership(fields, owner)
        for label in labels:
            if isinstance(label, Field) and self._identifies(label) and not self._fixes(groups, label):
                # Things that share a name stay apart.
                groups += [Entity(label.table, label.via)] if label.table not in facts else []
            elif (
                self.groups
                and label not in groups
                and not (isinstance(label, Field) and self._fixes(groups, label))
            ):
                raise Misfit("Say 'by' or 'for each' before everything to group by.")
        groups = [
            g
            for g in groups
            if not (isinstance(g, Entity) and {g.table} == facts and _is_per_row(quantities))
        ]
        return list(dict.fromkeys([*groups, *labels]))

    def _shown_groups(self, labels: list[Label]) -> list[Label]:
        """A group of things needs no label of its own if the question asks for one."""
        named = {label.table for label in labels if isinstance(label, Field) and self._identifies(label)}
        facts = {m.of.table for q in self.shown for m in measures_in(q) if isinstance(m, Measure)}
        return [g for g in self.groups if not isinstance(g, Entity) or g.table not in named | facts]

    def _filter_measures(self, request: Request, measures: list[Measure]) -> None:
        schema = self.schema
        parts = [part for part in self.parts if part not in request.tests]
        first = measures[0]
        targets = [group for group in request.groups if not isinstance(group, Grain)]
        table = schema.bridge([first.of, *targets], self._mentioned())
        subject = first.of if isinstance(first.of, Entity) else Entity(first.of.table)
        if not any(isinstance(item, Quantity) for item in self.shown) and self.subject:
            subject = self.subject
        owners = [part.entity for part in parts if isinstance(part, About) and part.owns]
        if isinstance(first.of, Field) and owners and not schema.determines(table, owners[0]):
            raise Misfit(f"{owners[0].table} has no column called {first.of.column}.")
        named = [*targets, *(measure.of for measure in measures)]
        shares = [item for item in request.quantities if isinstance(item, Share)]
        if shares:
            if len(request.quantities) > 1:
                raise Misfit("A share can't be mixed with other figures without a model.")
            base, part = _split_share(parts, shares[0], bool(request.groups))
            share = Share(replace(first, only=()), tuple(self._conditions(part, table, subject, named)))
            _substitute(request, shares[0], share)
            parts = base
        elif not any(isinstance(item, Ratio) for item in request.quantities) and any(
            m.only for m in measures
        ):
            if len({measure.only for measure in measures}) > 1:
                raise Unclear("It isn't clear whether the condition applies to every figure or only to one.")
            parts = [*first.only, *parts]
            for measure in measures:
                _substitute(request, measure, replace(measure, only=()))
        else:
            for measure in measures:
                self._conditions(measure.only, measure.of.table, Entity(measure.of.table, plural=True), ())
        request.conditions = self._conditions(parts, table, subject, named)
        has_plain_grain = any(isinstance(group, Grain) and not group.field for group in request.groups)
        if has_plain_grain and any(isinstance(c, Related) and not c.negated for c in request.conditions):
            raise Unclear("It isn't clear whose date the periods go by.")

    def _metric_conditions(self, request: Request) -> list[Condition]:
        for part in self.parts:
            if isinstance(part, About) and (part.negated or not _describes(part.entity, request, self.parts)):
                raise Unclear(f"A defined metric can't be limited by {part.entity.table} without a model.")
        return [part for part in self.parts if isinstance(part, Condition) and part not in request.tests]

    def _order(self, request: Request, sorts: list[Sort]) -> None:
        # A key may have lost its own conditions to the whole request, so the request's copy is used.
        keys = [key for key, _ in request.order] if request.root is None else []
        request.order = []
        if self.rank:
            key = keys.pop(0) if keys else self.rank.key
            request.order.append((key, self.rank.descending))
            request.ranked = True
            thing = self.ranked or next(item for item in self.shown)
            is_one = not getattr(thing, "plural", False) and Top(None, True) not in self.parts[:1]
            is_one = is_one and not any(
                isinstance(part, By)
                for part in self.parts
                if Top(None, True) not in self.parts and not self.groups
            )
            request.limit = self.limit or (1 if is_one else None)
            request.keeps_ties = self.limit is None and is_one
            if not self.names_its_columns and key not in request.shown:
                request.shown.append(key)
        for sort in sorts:
            if sort.key is None and self.rank:
                if sort.descending != self.rank.descending:
                    raise Misfit("The question ranks one way and sorts the other.")
                continue
            if self.rank and sort.key != self.rank.key:
                raise Misfit("Ranking by one thing and sorting by another needs a model.")
            if sort.key is None and len(request.shown) > 1:
                raise Misfit("Say what to sort by.")
            key = keys.pop(0) if isinstance(sort.key, Quantity) else sort.key or request.shown[0]
            if self.rank:
                if sort.descending not in (None, self.rank.descending):
                    raise Misfit("The question ranks one way and sorts the other.")
                continue
            if isinstance(key, Field) and key not in request.shown:
                if request.distinct or (request.root is None and not self._fixes(request.groups, key)):
                    raise Misfit(f"There are several values of {key.column} for each row of the answer.")
                request.groups += [key] if request.root is None else []
            request.order.append((key, bool(sort.descending)))
        if not self.names_its_columns:
            request.shown += [test.operand for test in request.tests if test.operand not in request.shown][:1]


def _with_later_columns(parts: list[Part]) -> list[Part]:
    """`Which thing ...? Give its name.` asks for the name of the thing."""
    if "instead" not in parts:
        return parts
    at = parts.index("instead")
    first = [part for part in parts[:at] if isinstance(part, Show)]
    if len(first) == 1 and isinstance(first[0].item, Entity):
        owner = About(first[0].item, owns=True)
        later = [part for part in parts[at + 1 :] if part != first[0]]
        if first[0] not in parts[at + 1 :]:
            return [*later, *(owner if part == first[0] else part for part in parts[:at])]
    raise Misfit("A second sentence can only list columns of the things that the first asks for.")


def _counted_field(quantities: list[Quantity]) -> Field | None:
    match quantities:
        case [Measure("distinct", Field() as field, ())]:
            return field
    return None


def _is_per_row(quantities: list[Quantity]) -> bool:
    """`The average amount per order`, where each order has one amount, is a plain average."""
    return bool(quantities) and all(isinstance(q, Measure) and q.function == "avg" for q in quantities)


def _describes(entity: Entity, request: Request, parts: Sequence[Part]) -> bool:
    return entity in request.groups or any(isinstance(p, Is) and p.field.table == entity.table for p in parts)


def _substitute(request: Request, old: Quantity, new: Quantity) -> None:
    request.shown = [new if item == old else item for item in request.shown]
    request.order = [(new if key == old else key, descending) for key, descending in request.order]
    request.tests = [replace(test, operand=new) if test.operand == old else test for test in request.tests]


def _split_share(parts: list[Part], share: Share, is_grouped: bool) -> tuple[list[Part], list[Part]]:
    """The conditions that make the whole, and those that make the part."""
    only = list(share.whole.only)
    spoken = [part for part in parts if isinstance(part, Condition | About) or part == "verb"]
    verbs = [
        at
        for at, part in enumerate(spoken)
        if part == "verb" and spoken[at + 1 : at + 2] not in ([], ["verb"])
    ]
    base, part = (spoken[: verbs[-1]], spoken[verbs[-1] + 1 :]) if verbs else ([], spoken)
    part = [each for each in part if each != "verb"]
    periods = [each for each in part if isinstance(each, During) and each.field is None]
    if (len(periods) < len(part) or not verbs) and not any(isinstance(each, About) for each in part):
        base, part = [*base, *periods], [each for each in part if each not in periods]
    if verbs or part:
        base = [*only, *base] if verbs else base
        part = part if verbs else [*only, *part]
    else:
        part = list(only)
    is_one_claim = len(part) == 1 or (bool(part) and isinstance(part[0], About))
    is_range = len({each.operand if isinstance(each, Compare) else each for each in part}) == 1
    if (is_grouped and not part) or ((is_one_claim or is_range) and (verbs or not is_grouped)):
        return base, part
    raise Unclear("It isn't clear what the share is of; ask 'what share of ... are ...'.")
