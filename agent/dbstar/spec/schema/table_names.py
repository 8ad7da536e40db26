"""What people call tables: their names, less the words for where they come from and how they are kept."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from dbstar.spec.names import name_keys, same_name
from dbstar_profiling.naming import CODE_MARKERS, KEY_WORDS
from dbstar_profiling.naming.synonyms import spelt_out
from dbstar_profiling.naming.tables import plain_words
from dbstar_profiling.words import is_plural, singulars, split_name, word_set

MARKERS = KEY_WORDS | CODE_MARKERS
_SYSTEMS = word_set("pos ops crm erp hr hris wms oms ods edw dw dwh sfdc")
_LONGEST_SYSTEM = 3
_FEWEST_PREFIXED = 3
# Short first words that say which rows a table has, and not where they come from.
_QUALIFIERS = word_set("non not no ex old new top bad sub pre")
_KINDS_OF_TABLE = word_set("master mst ref lookup lkp lkup dim fact fct tbl header hdr")


def spoken_words(table_name: str) -> list[str]:
    """Without the source that dbt's staging models are named for: `tickets` for `stg_zendesk__tickets`."""
    words = spelt_out(plain_words(table_name.rpartition("__")[2] or table_name))
    return words[1:] if words[1:] and words[0] in ("snap", "snapshot", "snp", "scd") else words


def short_words(words: list[str], systems: Iterable[str] = _SYSTEMS) -> list[str]:
    """`checks` for `pos_checks`, and `borrower` for `borrower_master`."""
    words = words[1:] if words[1:] and words[0] in systems else words
    return words[:-1] if words[1:] and words[-1] in _KINDS_OF_TABLE else words


def everyday_names(
    names: Mapping[str, str], columns: Iterable[str], keys: Mapping[str, str]
) -> dict[str, list[str]]:
    """Each table's words. A table keeps those that it needs to be told from another."""
    spoken = {table: spoken_words(name) for table, name in names.items()}
    systems = _SYSTEMS | _shared_habit(list(spoken.values()), columns)
    short = {t: _as_keyed(short_words(words, systems), keys.get(t, "")) for t, words in spoken.items()}
    different = {tuple(spoken[table]): words for table, words in short.items()}
    uses = Counter(key for words in different.values() for key in name_keys(words))
    return {
        table: words if all(uses[key] == 1 for key in name_keys(words)) else spoken[table]
        for table, words in short.items()
    }


def _as_keyed(words: list[str], key: str) -> list[str]:
    """The rows of `loan_account` are loans if other tables refer to them by `loan_no`."""
    *thing, marker = spelt_out(split_name(key)) or [""]
    is_short = thing and marker in MARKERS and same_name(thing, words[:-1])
    return words[:-1] if is_short and not is_plural(words[-1]) else words


def _shared_habit(names: list[list[str]], columns: Iterable[str]) -> set[str]:
    """Short first words that name nothing in the data, where most tables start with one."""
    words = [word for column in columns for word in split_name(column)] + [name[-1] for name in names]
    taken = _QUALIFIERS.union(*map(singulars, set(words)))
    firsts = [name[0] for name in names if name[1:] and name[0] not in taken]
    found = [word for word in firsts if len(word) <= _LONGEST_SYSTEM and word.isalpha()]
    return set(found) if len(found) >= _FEWEST_PREFIXED and 2 * len(found) > len(names) else set()
