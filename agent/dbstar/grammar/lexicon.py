"""What each run of a question's words could name: tables, columns, values, metrics and numbers."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from dbstar.grammar.chart import ARTICLES, Binding
from dbstar.grammar.literals import NUMBER_WORDS, literals
from dbstar.grammar.meaning import Rank
from dbstar.grammar.money import amounts_of
from dbstar.grammar.tokens import Token
from dbstar.grammar.verbs import follows_subject, plain_verbs
from dbstar.grammar.vocabulary import BACKSTAGE, ESSENTIAL, LOOSE, Vocabulary, value_key
from dbstar.spec.names import is_participle, name_keys, past_form, same_name, undoubled, verb_stem
from dbstar.spec.schema.tables import SUMS_OF_MONEY
from dbstar.spec.terms import Entity, Field, Is, Missing
from dbstar_profiling.words import is_plural, singulars, split_name, word_set

Terminals = dict[tuple[str, int], list[Binding]]
LONGEST_NAME = 7
_LONGEST_VALUE = 16
# Words of the grammar that are also common as codes. Where the data has one, both readings compete.
_LIKELY_CODES = word_set(
    "placed made listed recorded located live reversed ordered sorted combined high low complete full "
    "generated current missing common frequent unique daily weekly monthly quarterly yearly annual "
    "prior previous past used new received peak best single split plus mix chart fiscal completed"
)
# A date for one of these may lie ahead, so having one doesn't say that it happened.
_FORESEEN = word_set("ended expired scheduled planned expected estimated required promised renewed matured")
_JOINING_WORDS = word_set("in on or at as by to of is and")
_WITHIN_NAMES = word_set("of in were was are is do did we have currently")
_ORIGINS = word_set("from origin source src departure sender")
_DESTINATIONS = word_set("to destination dest dst arrival recipient")
# By the last word of a column's name: adjectives for more of it, and for less.
_ADJECTIVES = {
    "age": ("older oldest", "younger youngest"),
    "price": ("pricier priciest", "cheaper cheapest"),
    "cost": ("pricier priciest", "cheaper cheapest"),
    "weight": ("heavier heaviest", "lighter lightest"),
    "height": ("taller tallest", "shorter shortest"),
    "length": ("longer longest", "shorter shortest"),
    "duration": ("longer longest", "shorter shortest"),
    "distance": ("longer longest farther farthest", "shorter shortest"),
}
# By the same word: verbs for having so much of it.
_VERBS = {
    "age": "aged old",
    "price": "cost costs costing priced",
    "weight": "weigh weighs weighed weighing",
    "salary": "earn earns earning paid",
}


class Lexicon(Vocabulary):
    def terminals(self, tokens: Sequence[Token], grammar_words: Collection[str]) -> Terminals:
        found: Terminals = defaultdict(list)
        for start in range(len(tokens)):
            for kind, binding in (
                *self._named(tokens, start, grammar_words),
                *self._valued(tokens, start, grammar_words),
                *self._events_at(tokens, start),
                *self._elided(tokens, start),
                *self._described(tokens[start], start),
                *self._people(tokens[start], start),
                *literals(tokens, start),
                *plain_verbs(tokens, start),
                *self._amounts_at(tokens, start),
            ):
                found[kind, start].append(binding)
        # In "paid amount", the word is part of a column's name before it is a state or a date.
        spans = [b for (kind, _), bindings in found.items() if kind == "field" for b in bindings]
        spans = [
            b for b in spans if b.end - b.start > 1 and b.cost <= 0 and self._schema.is_quantity(b.value)
        ]
        for (kind, start), bindings in found.items():
            for at, binding in enumerate(bindings if kind in ("value", "flag", "event") else ()):
                if binding.end == start + 1 and any(span.start <= start < span.end for span in spans):
                    bindings[at] = binding._replace(cost=max(binding.cost, kind != "event"))
        for (kind, start), bindings in found.items():
            if kind == "verb" and any(found.get((name, start)) for name in ("field", "metric")):
                bindings[:] = [binding._replace(cost=LOOSE + 2) for binding in bindings]
        return found

    def _named(
        self, tokens: Sequence[Token], start: int, grammar_words: Collection[str]
    ) -> Iterator[tuple[str, Binding]]:
        words: list[str] = []
        before, ahead = tokens[start - 1].word if start else "", [t.word for t in tokens[start : start + 3]]
        # "The number of things" counts them, though each has a number.
        counts = ahead[:2] == ["number", "of"] and ahead[-1] not in ARTICLES | {"each"}
        for end, token in enumerate(tokens[start : start + LONGEST_NAME], start + 1):
            if (token.kind not in ("word", "number") and token.word != "%") or token.word[0] in "-$":
                return
            words.append("percent" if token.word == "%" else token.word)
            is_bound = token.word == "at" and any(t.word in ("least", "most") for t in tokens[end : end + 1])
            if is_bound or (counts and len(words) == 1) or words in (["at"], ["on"]):
                continue
            costs: dict[tuple[str, Any], int] = {}
            # "Date of birth" and "birth date" are one name.
            turned = [words[2], words[0]] if len(words) == 3 and words[1] == "of" else []
            turned = [] if counts and self._table_keys & name_keys(turned[:1]) else turned
            # So are "years of service" and "years service", or "units were sold" and "units sold".
            plain = [word for word in words if word not in _WITHIN_NAMES]
            is_verb = plain and words[-2:-1] == ["we"]
            plain = plain if plain[:1] == words[:1] and plain[-1] == words[-1] != "number" else []
            plain = [*plain[:-1], past_form(plain[-1])] if is_verb and plain else plain
            for key in sorted(name_keys(words) | name_keys(turned) | name_keys(plain)):
                for entry, cost in self._names.get(key, {}).items():
                    costs[entry] = min(cost, costs.get(entry, cost))
            for (kind, value), cost in costs.items():
                if isinstance(value, Entity | Field):
                    value = dataclasses.replace(value, plural=is_plural(token.word))
                if isinstance(value, Entity) and before in ("on", "in") and not value.plural:
                    is_name = self._schema.table_words(value.table)[0] == before
                    value = dataclasses.replace(value, as_state=len(words) == 1 and not is_name)
                is_weak = cost > 0 and all(word in grammar_words for word in words) and words[0] in ESSENTIAL
                if kind == "tally" and value.plural:
                    yield "field", Binding(start, end, value, cost)
                elif not is_weak and kind != "tally":
                    yield kind, Binding(start, end, value, cost)
                    if kind == "field" and (self._schema.is_time(value) or self._schema.is_year(value)):
                        yield "time_field", Binding(start, end, value, cost)

    def _valued(
        self, tokens: Sequence[Token], start: int, grammar_words: Collection[str]
    ) -> Iterator[tuple[str, Binding]]:
        schema = self._schema
        before = tokens[start - 1].word if start else ""
        opposite = {"from": _DESTINATIONS, "to": _ORIGINS}.get(before, frozenset())
        for end in range(start + 1, min(len(tokens), start + _LONGEST_VALUE) + 1):
            run = tokens[start:end]
            if len(run) > 1 and any(token.kind == "quoted" for token in run):
                return
            matches = self._values_of(run)
            if end < len(tokens) and tokens[end].kind == "number":
                # In "Q1 2022" the quarter is part of a period, though a column holds it too.
                matches = {
                    field: values for field, values in matches.items() if field not in self._year_parts
                }
            keys = name_keys([token.word for token in run]) if matches and run[0].kind != "quoted" else set()
            if before in ("by", "per", "each") and not self._column_keys.isdisjoint(keys):
                # "By manager" asks for groups, though a job may be called Manager.
                continue
            if len(run) == 1 and run[0].kind == "word" and run[0].text in _JOINING_WORDS:
                # Typed in lower case, "in" and "or" are never the codes that are spelt so.
                continue
            if len(run) == 1 and run[0].text.islower() and _follows_speaker(tokens, start):
                # In "I only care about", the verb is no value, though a sector is called Care.
                matches = {field: values for field, values in matches.items() if schema.is_state(field)}
            beside = [[token.word] for token in (*tokens[max(start - 1, 0) : start], *tokens[end : end + 1])]
            told = {f.table for f in matches for w in beside if same_name(w, schema.table_words(f.table))}
            is_everyday = bool(matches) and _is_everyday(run, grammar_words)
            named = {field.table for field in matches if schema.is_label(field)}
            for field, values in matches.items():
                if not opposite.isdisjoint(split_name(field.column)):
                    continue
                # A value that is also everyday English counts only beside its column's name, or as a code.
                is_code = (
                    start > 0 and run[0].text in values and run[0].text.isupper() and len(run[0].text) > 1
                )
                is_weak = is_everyday and not is_code
                cost = BACKSTAGE * schema.is_backstage(field.table) + is_weak
                cost += field.table in named and not schema.is_label(field)
                cost += bool(told) and field.table not in told
                # A value held in a reference needs no join to the table that it refers to.
                cost += any(k and k.ref_table == field.table for k in map(schema.reference, matches))
                value = Is(field, tuple(sorted(values, key=str)))
                yield "weak_value" if is_weak else "value", Binding(start, end, value, cost)
                # "Nurses" are the rows whose job is Nurse, where no table or column has that name.
                is_many = is_plural(run[-1].word) and not is_plural(str(values[0]).lower())
                if (
                    is_many
                    and schema.column(field).role == "category"
                    and self._names.keys().isdisjoint(keys)
                ):
                    yield "kind_of_thing", Binding(start, end, value, cost + LOOSE)

    def _values_of(self, run: Sequence[Token]) -> dict[Field, list[object]]:
        if run[0].kind == "quoted":
            return self._values.get(value_key(run[0].text), {})
        *words, last = [undoubled(token.word) for token in run]
        keys = [" ".join([*words, form]) for form in (last, *sorted(singulars(last)))]
        return next((self._values[key] for key in keys if key in self._values), {})

    def _events_at(self, tokens: Sequence[Token], start: int) -> Iterator[tuple[str, Binding]]:
        """Dates named by a participle: `hired` for `hire_date`, `signed up` for `signup_date`."""
        schema, word = self._schema, tokens[start].word if tokens[start].kind == "word" else ""
        is_bare = bool(word) and not is_participle(word) and follows_subject(tokens, start)
        if is_bare:
            word = past_form(word)
            tokens = [*tokens[:start], dataclasses.replace(tokens[start], word=word), *tokens[start + 1 :]]
        for end in range(start + 1, min(start + 2, len(tokens)) + 1):
            run, after = tokens[start:end], tokens[end : end + 1]
            verb = "".join(verb_stem(token.word) for token in run)
            is_denial = word.startswith("un") and verb not in self._events
            verb = verb_stem(word[2:]) if is_denial and len(run) == 1 else verb
            for field in self._events.get(verb, ()):
                cost = BACKSTAGE * schema.is_backstage(field.table) + is_bare
                if is_participle(word) and not is_denial:
                    # "Closed in May" goes by the closing date, though a state is called closed too.
                    is_state = any(state.table == field.table for state in self._values_of(run))
                    yield "event", Binding(start, end, field, cost - is_state)
                if is_participle(word.removeprefix("un")) and self._says_it_happened(run, after, field):
                    yield "flag", Binding(start, end, Missing(field, negated=not is_denial), cost + LOOSE)
                if is_plural(run[-1].word) and not is_denial and self._is_only_an_event(run):
                    yield "happenings", Binding(start, end, field, cost + LOOSE)
            for entity in self._deeds.get(verb, ()) if is_participle(word) and not is_denial else ():
                yield (
                    "deed",
                    Binding(start, end, entity, BACKSTAGE * schema.is_backstage(entity.table) + is_bare),
                )
            for field, values in self._values_of(run).items() if is_bare and end == start + 1 else ():
                if schema.is_state(field):
                    yield "value", Binding(start, end, Is(field, tuple(values)), 1)

    def _amounts_at(self, tokens: Sequence[Token], start: int) -> Iterator[tuple[str, Binding]]:
        """`How much did we refund` asks for the amount that the verb names, or the one of its table."""
        schema, word = self._schema, tokens[start].word
        if not any(token.word in ("much", "most") for token in tokens) and tokens[0].word != "what":
            return
        stems = {verb_stem(word), verb_stem(past_form(word))}
        for table in schema.tables:
            amounts = amounts_of(table, schema)
            named = [
                f
                for f in amounts
                if verb_stem(split_name(f.column)[0]) in stems and len(split_name(f.column)) < 3
            ]
            verbs = {verb_stem(schema.noun(table)[-1]), *map(schema.verb_of, schema.event_dates(table)[:1])}
            is_own = len(amounts) == 1 and not stems.isdisjoint(verbs - {"creat"})
            for field in amounts if is_own else named:
                yield "amount_verb", Binding(start, start + 1, field, BACKSTAGE * schema.is_backstage(table))

    def _is_only_an_event(self, noun: Sequence[Token]) -> bool:
        """`Signups` counts a date's rows, unless a table or column has that name or it can mean money."""
        words = [token.word for token in noun]
        is_named = any(
            kind != "event_noun" for key in name_keys(words) for kind, _ in self._names.get(key, ())
        )
        return not is_named and SUMS_OF_MONEY.isdisjoint(singulars(words[-1]))

    def _says_it_happened(self, verb: Sequence[Token], after: Sequence[Token], field: Field) -> bool:
        """`Closed things` have a closing date, if some have none and no code says `closed`."""
        column, table = self._schema.column(field), self._schema.table_words(field.table)
        stands_alone = all(
            token.kind == "sign" or any(same_name([token.word], [word]) for word in table) for token in after
        )
        is_plain = not column.sentinels and verb[0].word not in _FORESEEN and not self._values_of(verb)
        return stands_alone and is_plain and bool(column.null_count)

    def _elided(self, tokens: Sequence[Token], start: int) -> Iterator[tuple[str, Binding]]:
        """`First` in `first and last names`."""
        words = [token.word for token in tokens[start : start + 4] if token.kind == "word"]
        if len(words) == 4 and words[1] == "and" and self._names.keys().isdisjoint(name_keys(words[:1])):
            for key in sorted(name_keys([words[0], words[3]])):
                for (kind, field), cost in self._names.get(key, {}).items():
                    if kind == "field":
                        yield "elided", Binding(start, start + 1, field, cost)

    def _described(self, token: Token, start: int) -> Iterator[tuple[str, Binding]]:
        """Columns named by an adjective, such as `oldest`."""
        word = token.word if token.kind == "word" else ""
        word = "priciest" if word == "expensive" else word
        for noun in (noun for noun, verbs in _VERBS.items() if word in verbs.split()):
            for field, cost in self._quantities(noun):
                yield "measuring", Binding(start, start + 1, field, cost)
        for noun, (more, less) in _ADJECTIVES.items():
            if word in (more + " " + less).split():
                kind = "superlative" if word.endswith("est") else "comparative"
                kind = token.word if word != token.word else kind
                for field, cost in self._quantities(noun):
                    yield kind, Binding(start, start + 1, Rank(field, word in more.split()), cost)
        if word in ("oldest", "youngest"):
            for field in self._events.get("born", ()):
                yield "superlative", Binding(start, start + 1, Rank(field, word == "youngest"), 1)

    def _quantities(self, noun: str) -> Iterator[tuple[Field, int]]:
        for (kind, field), cost in self._names.get(noun, {}).items():
            if kind == "field" and self._schema.is_quantity(field):
                yield dataclasses.replace(field, described=True), cost

    def _people(self, token: Token, start: int) -> Iterator[tuple[str, Binding]]:
        for table in self._schema.tables if token.word == "who" else ():
            label = self._schema.label(Entity(table))
            if len(label) == 2 or any("full" in split_name(field.column) for field in label):
                yield "people", Binding(start, start + 1, Entity(table))


def _follows_speaker(tokens: Sequence[Token], at: int) -> bool:
    words = [token.word for token in tokens[:at] if token.word not in ("only", "just", "really", "also")]
    return words[-1:] in (["i"], ["we"]) and words[-2:-1] not in (["are"], ["were"])


def _is_everyday(run: Sequence[Token], grammar_words: Collection[str]) -> bool:
    return not any(token.word in _LIKELY_CODES for token in run) and all(
        token.word in grammar_words or token.word in NUMBER_WORDS
        if token.kind == "word"
        else token.kind != "quoted"
        for token in run
    )
