"""Of two names that differ by a slip, which one holds it."""

from __future__ import annotations

from collections.abc import Set

from dbstar_profiling.words import singulars, split_name

# For words that a project uses only in the name in question.
_COMMON = frozenset(
    """
    account accrued active activity actual address adjusted age aggregated amount annual approved at average
    avg balance base billed billing birth booked booking brand budget by campaign cancelled card category
    change channel charge city class cleaned click client closed code cohort combined company completed
    conversion cost count country created credit cumulative currency current customer daily date day debit
    deduped deleted delivered delivery department description detail device discount distance distinct due
    duration earliest email employee end ended enriched estimated event expected expense failed fee filtered
    final first flag frequency full grouped gross growth has highest hour id income index inventory invoice is
    item joined key label largest last latest length level lifetime line location longest loss lowest margin
    max maximum mean median member method min minimum minute month monthly most name net new next num number
    of on open opened order ordered overdue page paid payment pending per percent percentage period phone
    placed plan previous price product profit purchase quantity quarter rank ranked rate rating ratio reason
    received recent refund refunded region remaining renamed result return returned revenue review running
    sale score second segment session share shipped shipping signup since size sold source spend spent start
    started state status store subscription subtotal sum summary supplier tax tier time timestamp title to
    total transaction type unique unit updated user value visit volume week weekly weight year yearly
    """.split()
)


def odd_words(name: str, known: Set[str] = frozenset()) -> int:
    """How many of a name's words are neither common nor among the project's `known` ones."""
    forms = (singulars(word) for word in split_name(name) if not word.isdigit())
    return sum(form.isdisjoint(_COMMON) and form.isdisjoint(known) for form in forms)
