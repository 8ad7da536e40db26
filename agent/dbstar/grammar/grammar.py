"""The English that the planner understands. A question is a head and then clauses, each giving parts."""

from __future__ import annotations

from functools import cache

from dbstar.grammar.chart import Grammar
from dbstar.grammar.clauses import add_clause_rules, add_ranking_rules
from dbstar.grammar.conditions import add_condition_rules
from dbstar.grammar.items import add_item_rules
from dbstar.grammar.periods import add_period_rules
from dbstar.grammar.quantities import add_quantity_rules
from dbstar.grammar.questions import add_analysis_rules, add_question_rules


@cache
def english() -> Grammar:
    grammar = Grammar()
    for add_rules in (
        add_period_rules,
        add_condition_rules,
        add_quantity_rules,
        add_item_rules,
        add_clause_rules,
        add_ranking_rules,
        add_question_rules,
        add_analysis_rules,
    ):
        add_rules(grammar)
    return grammar
