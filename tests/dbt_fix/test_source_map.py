import re

import jinja2
import pytest

from dbstar.dbt_tools.fix.source_map import to_source
from dbstar.dbt_tools.fix.splice import Splice, followed_by, spliced, with_endings_of

MACROS = "{% macro net(column) %}{{ column }} - fees{% endmacro %}"
MODEL = """\
select id, {{ net('gross') }} as income, {# gross, before fees #}
    {% for kind in ['card', 'cash'] %} totals.{{ kind }}_sum, {% endfor %}
    day
from {{ ref('day') }}
{% if true %} where day > 0 {% endif %}
"""
SOURCES = {"model.sql": MODEL, "macros.sql": MACROS}


def compiled(sources):
    return jinja2.Template(sources["macros.sql"] + sources["model.sql"]).render(ref=lambda name: "stored")


def edits(pattern, text, sql=None):
    return [Splice(*match.span(), text) for match in re.finditer(pattern, sql or compiled(SOURCES))]


@pytest.mark.parametrize(
    ("pattern", "text", "file", "old", "new"),
    [
        (r"\bid", "key", "model.sql", "id,", "key,"),
        (r"(?=\bid)", "t.", "model.sql", "id,", "t.id,"),
        (r"(?<=\bid)", " as key", "model.sql", "id,", "id as key,"),
        ("gross", "total", "model.sql", "'gross'", "'total'"),
        ("fees", "costs", "macros.sql", "fees", "costs"),
        ("totals", "sums", "model.sql", "totals", "sums"),
        (r"day(?=\s+from)", "date", "model.sql", "day\n", "date\n"),
        (r"day(?= >)", "date", "model.sql", "day >", "date >"),
    ],
)
def test_an_edit_lands_where_its_text_was_written(pattern, text, file, old, new):
    changed = to_source(compiled(SOURCES), edits(pattern, text), SOURCES)
    assert changed == {file: SOURCES[file].replace(old, new)}
    assert compiled(SOURCES | changed) == spliced(compiled(SOURCES), edits(pattern, text))


def test_a_name_put_together_in_a_loop_is_changed_once():
    both = edits("card_sum", "card_sums") + edits("cash_sum", "cash_sums")
    assert to_source(compiled(SOURCES), both, SOURCES) == {"model.sql": MODEL.replace("_sum", "_sums")}


def test_what_has_no_one_place_in_the_source_is_not_changed():
    assert to_source(compiled(SOURCES), edits("stored", "other"), SOURCES) is None
    differing = edits(r"totals(?=\.card)", "a") + edits(r"totals(?=\.cash)", "b")
    assert to_source(compiled(SOURCES), differing, SOURCES) is None


def test_a_new_clause_goes_outside_a_condition_and_keeps_line_endings():
    source = "select a, sum(b) from t\r\n{% if true %}where b > 0{% endif %}\r\n"
    sql = "select a, sum(b) from t\nwhere b > 0"
    changed = to_source(sql, edits("$", "\ngroup by 1", sql), {"m.sql": source})
    assert changed == {"m.sql": source.replace("{% endif %}", "{% endif %}\r\ngroup by 1")}


def test_edits_of_an_edited_text_are_edits_of_the_original():
    text, first = "one two three", [Splice(0, 3, "eleven")]
    second = [Splice(1, 2, "L"), Splice(11, 16, "3")]
    assert spliced(text, followed_by(first, second)) == "eLeven two 3"


def test_a_retyped_file_keeps_the_bytes_of_its_unchanged_lines():
    original = "\ufeffselect a, \r\n  b\r\nfrom t"
    assert with_endings_of(original, "select a,\n  c\nfrom t\n") == original.replace("b", "c")
