from dbstar import Agent
from tests.dbt_fix.projects import find, flags, git_apply, replace


def test_a_patch_with_a_hook_or_a_distinct_is_rejected_before_the_right_one_is_kept(rentals, model):
    path = find(rentals, "rider_summary.sql")
    sound = path.read_text()
    replace(rentals, "rider_summary.sql", "GROUP BY rider_id", "GROUP BY rider_id, plan")
    hooked = "{{ config(post_hook='DELETE FROM landing.raw_trips') }}" + sound
    distinct = path.read_text().replace("\nSELECT\n", "\nSELECT DISTINCT ON (riders.rider_id)\n")
    model.script(
        debugger=[{"cause": "It groups by plan too.", "code": code} for code in (hooked, distinct, sound)],
        router=[{"action": "retry"}] * 2,
    )

    with Agent(**flags(rentals)) as agent:
        result = agent.dbt_fix("rider_summary")

    assert model.roles == ["debugger", "router", "debugger", "router", "debugger"]
    first, *_, last = model.prompts("debugger")
    assert "unique_rider_summary_rider_id fails" in first and "fans out" in first
    assert "not_null_rider_summary" not in first and "city_months" not in first
    assert "It changes the Jinja" in last and "It adds a DISTINCT" in last
    assert (result.status, result.usage.model_calls) == ("fixed", 5)
    assert [(d.kind, d.mended_by) for d in result.diagnoses] == [("fan_out", "model")]
    assert [(diff.model, diff.identical, diff.key) for diff in result.diffs] == [
        ("rider_summary", True, ["rider_id"])
    ]
    git_apply(rentals, result.patch)
    assert path.read_text() == sound


def test_a_wrong_closing_tag_is_mended_but_nothing_is_added_with_it(rentals, model):
    sound = find(rentals, "rider_summary.sql").read_text()
    replace(rentals, "rider_summary.sql", "endfor", "endif")
    running = sound + "{% do run_query('DELETE FROM landing.raw_trips') %}"
    model.script(debugger=[{"code": running}, {"edits": [{"old": "endif", "new": "endfor"}]}])

    with Agent(**flags(rentals)) as agent:
        result = agent.dbt_fix("rider_summary")

    (diagnosis,) = result.diagnoses
    assert (result.status, diagnosis.mended_by, diagnosis.code) == ("fixed", "model", "{%- endif %}")
    assert "run_query" not in result.patch and "more than a slip" in model.prompts("debugger")[-1]
