"""A question in any order means what its plain wording does, and no word that matters is passed over."""

import pytest

from dbstar.answer import Plan
from dbstar.grammar.follow_up import Editor
from dbstar.grammar.lexicon import Lexicon
from dbstar.grammar.planner import Planner
from dbstar.grammar.sources import schema_for
from dbstar.spec import from_json
from tests.grammar.shop import TODAY, open_workspace, rows_of

HAULIER = """
CREATE TABLE shippers AS SELECT n AS id, 'Firm ' || n AS name, ['Food', 'Care', 'Steel'][n % 3 + 1] AS sector,
    DATE '2022-01-01' + 90 * n::INT AS joined_on FROM range(1, 10) t (n);
CREATE TABLE depots AS FROM (VALUES (1, 'Linz', 'East'), (2, 'Ghent', 'West')) t (id, name, region);
CREATE TABLE loads AS SELECT n AS id, 1 + n // 12 + n % 2 AS shipper_id, 1 + n // 3 % 2 AS depot_id,
    DATE '2022-10-01' + 7 * n::INT AS pickup_date, ['Express', 'Economy'][n % 2 + 1] AS service_type,
    IF(n % 5 = 0, 'delayed', 'done') AS status, 100.5 + n AS freight_charge, n % 9 + 0.5 AS hours_driven,
    n % 7 * 10 AS wait_minutes FROM range(80) t (n);
CREATE TABLE claims AS SELECT id, id AS load_id, pickup_date + 3 AS filed_on, 150 * id AS claim_cents
    FROM loads WHERE id % 10 = 1;
"""
CHARGE = "total freight charge"


@pytest.fixture(scope="module")
def haulier(tmp_path_factory):
    workspace = open_workspace(tmp_path_factory.mktemp("haulier"), HAULIER)
    yield workspace
    workspace.close()


@pytest.fixture(scope="module")
def parts(haulier):
    with haulier.active():
        schema = schema_for("", haulier)
    return schema, Lexicon(schema), TODAY


def sql(plan):
    assert isinstance(plan, Plan), plan
    return [step.code for step in plan.steps]


@pytest.mark.parametrize(
    ("loose", "plain"),
    [
        ("Where are we on freight charge, year to date?", f"{CHARGE} year to date"),
        ("last quarter's freight charge, one line per region pls", f"{CHARGE} by region last quarter"),
        ("For the quarterly review I need loads by depot in 2023", "number of loads by depot in 2023"),
        ("loads last week?", "number of loads last week"),
        ("How many hours did we drive in 2023?", "total hours driven in 2023"),
        ("On average, what does each region charge in freight charge?", "average freight charge by region"),
        ("In dollars, what did 2023's claims add up to?", "total claim amount in 2023"),
        ("We have shippers who have never had a load. How many?", "how many shippers have no loads"),
        ("How many people joined, in 2023?", "how many shippers joined in 2023"),
        (
            "Leaving out Express, how many loads of 4 hours or more were there?",
            "number of loads with hours driven at least 4 excluding Express",
        ),
        ("freight charge for East vs West", f"{CHARGE} by region for East or West"),
        (
            "In percentage terms, how far ahead of Q1 2023 was Q1 2024 on freight charge?",
            f"percentage change in {CHARGE} in Q1 2024 vs Q1 2023",
        ),
        (
            "Name the depot that added the most loads in Q1 2024 over Q1 2023, not in percent.",
            "which depot had the biggest increase in number of loads in Q1 2024 vs Q1 2023",
        ),
        (
            "How did freight charge build up over 2023? I want the cumulative figure for each month.",
            "running total of freight charge by month in 2023",
        ),
        (
            "In every sector, which shipper came first on freight charge?",
            f"which shipper has the highest {CHARGE} in each sector",
        ),
        (
            "Region by region, what percentage of its loads fell on each service type?",
            "share of loads within each region by service type",
        ),
        (
            "Our year end is 31 March. Freight charge for the current one, please",
            f"{CHARGE} this fiscal year. Our fiscal year starts in April.",
        ),
        ("Freight charge from October 2023 on", f"{CHARGE} since October 2023"),
        ("Freight charge by month, starting in October 2023", f"{CHARGE} by month since October 2023"),
        ("Walk me through 2023 month by month on freight charge", f"{CHARGE} by month in 2023"),
        (
            "What percentage of delayed loads happened in 2023?",
            "what share of delayed loads were in 2023",
        ),
        ("How many loads came through yesterday?", "number of loads yesterday"),
        (
            "Show freight charge accumulating day by day through May 2023",
            "running total of freight charge by day in May 2023",
        ),
        (
            "Number of loads over $120 for Steel shippers, roughly",
            "number of loads with freight charge over 120 for Steel",
        ),
        (
            "Which shipper was number one in its sector for freight charge?",
            f"which shipper has the highest {CHARGE} in each sector",
        ),
        ("Freight charge in each of the last three months", f"{CHARGE} by month in the last 3 months"),
        ("How many loads over $120 were there?", "number of loads with freight charge over 120"),
        ("How many shippers are neither Food nor Steel?", "number of shippers excluding Food and Steel"),
        ("What's the difference in freight charge, 2024 minus 2023?", f"change in {CHARGE} in 2024 vs 2023"),
        (
            "Freight charge in the second half of 2023 against the first half",
            f"{CHARGE} in H2 2023 vs H1 2023",
        ),
        (
            "For the board I need year-to-date freight charge after each month of 2023",
            "running total of freight charge by month in 2023",
        ),
        (
            "We close our books at the end of March, so the fiscal year starts April 1. "
            "Freight charge in the last completed fiscal quarter?",
            f"{CHARGE} last fiscal quarter. Our fiscal year starts in April.",
        ),
    ],
)
def test_free_wording_means_what_plain_wording_does(parts, loose, plain):
    planner = Planner(*parts)
    assert sql(planner.plan(loose)) == sql(planner.plan(plain, depth=0))


@pytest.mark.parametrize(
    "question",
    [
        "For wholesale, where are we on freight charge?",
        "Freight charge in 2023. I'm looking at wholesale.",
        "Freight charge in 2023. We're excluding partners.",
        "Wholesale wants its freight charge for 2023",
        "Steel wants the freight charge for 2023",
        "How much freight charge did we write off in 2023?",
        "How many loads did we turn down in 2023?",
        "How many loads fell through in 2023?",
        "How many loads are on hold?",
        "How many shippers are live?",
        "How many great loads did we get?",
        "How many group loads did we get?",
        "How many shippers are interested?",
        "How many depots did we run?",
        "What should freight charge be in 2023?",
        "What was the freight charge of the depot with the most loads?",
        "Which depot didn't have the most loads?",
        "Freight charge from the top 2 shippers in 2023",
        "Where are we on freight charge, without delayed Express loads?",
        "Where are we on freight charge in 2023? And for Steel?",
        "Which shippers have at least two loads, roughly?",
        "What is the average load size?",
        "wait minutes by region",
        "Freight charge for every sector but Steel",
        "Where are we on the freight charge of shippers that have a delayed load?",
        "How many shippers last had a load in 2023?",
        "How many shippers had a load of more than 3 in 2023?",
        "Where are we on freight charge in each region? Order the results by region.",
        "Which state has taken the largest freight charge this year?",
        "Who has taken the largest wait minutes, roughly?",
        "How many loads are there, except for Express in Steel?",
        "Freight charge excluding delayed loads from Steel",
        "What percentage of Steel freight charge came in 2023?",
        "What share of shippers had loads exactly twice in 2023?",
        "How much freight charge came from there in 2023?",
        "What was their freight charge in 2023?",
        "How much freight charge came from that shipper?",
        "Freight charge from depots based in Steel",
        "How many loads were on time last year?",
        "How many loads were split in 2023?",
        "How many shippers asked in 2023?",
        "How many loads did we cut in 2023?",
        "What segment has the highest freight charge?",
        "Where was the highest freight charge in 2023?",
        "Freight charge as far as March 2023",
        "How many loads came in a row?",
        "How many loads were there in that period?",
        "What is the average freight charge across our regions?",
        "Where are we on freight charge to March 2023?",
        "What's the difference in freight charge, 2023 minus 2024?",
        "Name the load with the highest total claim amount",
    ],
)
def test_a_word_that_could_matter_is_not_passed_over(parts, question):
    assert not isinstance(Planner(*parts).plan(question), Plan)


def test_a_remark_that_is_passed_over_is_quoted(parts):
    plan = Planner(*parts).plan("We're sending gifts. List the two shippers with the most loads.")
    assert plan.reading.endswith('Passed over: "We\'re sending gifts".')


@pytest.mark.parametrize(
    ("turn", "whole"),
    [
        ("I only care about Economy", "number of loads by region for Economy in 2023"),
        ("Roll it forward to 2024", "number of loads by region for Express in 2024"),
        ("Swap region for sector", "number of loads by sector for Express in 2023"),
        ("Include every service type this time", "number of loads by region in 2023"),
        ("Forget Express", "number of loads by region in 2023"),
        ("What were they worth?", f"{CHARGE} by region for Express in 2023"),
        ("Take Steel out", "number of loads by region for Express excluding Steel in 2023"),
        ("Give me that sector by sector", "number of loads by sector for Express in 2023"),
        ("How did the following year look?", "number of loads by region for Express in 2024"),
        ("What about everything but Express?", "number of loads by region excluding Express in 2023"),
        ("Go back one year", "number of loads by region for Express in 2022"),
        ("Put Economy in as well", "number of loads by region for Express or Economy in 2023"),
        ("Every service type", "number of loads by service type in 2023"),
        ("Now chain-wide", "number of loads by region in 2023"),
        ("Make it hours rather than a count", "total hours by region for Express in 2023"),
    ],
)
def test_a_free_follow_up_keeps_the_rest(parts, turn, whole):
    planner = Planner(*parts)
    earlier = from_json(planner.plan("number of loads by region for Express in 2023").spec)
    assert sql(Editor(earlier, *parts, None).plan(turn)) == sql(planner.plan(whole))


@pytest.mark.parametrize(
    "turn",
    [
        "And how many didn't?",
        "What about the whole year?",
        "Cut Steel",
        "Add 2024",
        "Through March 2024",
        "Going back to 2022",
        "What about the last month of it?",
        "All service types but Economy",
        "Drop Steel",
        "What is that per month on average?",
    ],
)
def test_a_follow_up_that_could_mean_two_things_is_refused(parts, turn):
    earlier = from_json(Planner(*parts).plan(f"{CHARGE} for Express in 2023").spec)
    assert not isinstance(Editor(earlier, *parts, None).plan(turn), Plan)


@pytest.mark.parametrize(
    "turn",
    ["How much freight charge came from there in 2023?", "And their freight charge?", "Theirs in 2023?"],
)
def test_the_leaders_of_a_ranking_are_not_swapped_for_others(parts, turn):
    earlier = from_json(Planner(*parts).plan("Which region has the most loads?").spec)
    assert not isinstance(Editor(earlier, *parts, None).plan(turn), Plan)


def test_a_total_becomes_the_average_of_its_rows(parts):
    planner = Planner(*parts)
    editor = Editor(from_json(planner.plan(f"{CHARGE} for Steel").spec), *parts, None)
    average = planner.plan("average freight charge for Steel")
    assert sql(editor.plan("What does that average per load?")) == sql(average)
    assert not isinstance(editor.plan("What does that average per depot?"), Plan)


def test_a_cohort_of_first_rows_leaves_out_those_who_came_earlier(haulier, parts):
    def counts(question):
        return rows_of(haulier, Planner(*parts).plan(question))[0][1:]

    assert counts("Of shippers with a load in 2023, what share had another in 2024?") == (2, 6)
    assert counts("Of shippers whose first load was in 2023, what share had another in 2024?") == (2, 4)
