"""Warehouses with abbreviated and prefixed names, dateless lines and several ways to join."""

import pytest

from dbstar.grammar import Refusal
from dbstar.spec.schema.table_names import everyday_names
from dbstar_profiling.naming.synonyms import spelt_out
from tests.grammar.shop import open_workspace, planned, rows

CLINICS = """
CREATE TABLE RGN_REF (RGN_CD TEXT PRIMARY KEY, RGN_DSC TEXT, ZONE TEXT, HUB TEXT);
INSERT INTO RGN_REF VALUES ('N', 'Northern', 'x', 'y'), ('S', 'Southern', 'x', 'z');
CREATE TABLE ops_clinics (clinic_id INT PRIMARY KEY, clinic_nm TEXT, RGN_CD TEXT REFERENCES RGN_REF);
INSERT INTO ops_clinics VALUES (1, 'Alder', 'N'), (2, 'Birch', 'S');
CREATE TABLE PATIENT_MSTR (
    PATIENT_NO INT PRIMARY KEY, PATIENT_NM TEXT, COUNTY_NM TEXT, clinic_id INT REFERENCES ops_clinics
);
INSERT INTO PATIENT_MSTR VALUES (1, 'Ada Roy', 'Kent', 2), (2, 'Bo Lund', 'Kent', 2), (3, 'Cy Oh', 'Fife', 1);
CREATE TABLE erp_patient_bills (
    bill_id INT PRIMARY KEY, PATIENT_NO INT REFERENCES PATIENT_MSTR, clinic_id INT REFERENCES ops_clinics,
    posting_dt DATE, orig_chnl TEXT
);
INSERT INTO erp_patient_bills VALUES
    (1, 1, 1, '2023-05-01', 'Desk'), (2, 2, 1, '2024-02-01', 'Post'), (3, 3, 2, '2024-03-01', 'Post');
CREATE TABLE erp_bill_lines (line_id INT PRIMARY KEY, bill_id INT REFERENCES erp_patient_bills, net_amt INT);
INSERT INTO erp_bill_lines VALUES (1, 1, 100), (2, 1, 10), (3, 2, 20), (4, 3, 3);
CREATE TABLE refund_lines (id INT PRIMARY KEY, bill_id INT REFERENCES erp_patient_bills, refund_amt INT);
INSERT INTO refund_lines VALUES (1, 1, 7), (2, 1, 8);
CREATE TABLE POLICY_ACCT (POLICY_NO INT PRIMARY KEY, TERM_MTHS INT);
INSERT INTO POLICY_ACCT VALUES (1, 12), (2, 24);
CREATE TABLE claims (claim_id INT PRIMARY KEY, POLICY_NO INT REFERENCES POLICY_ACCT);
INSERT INTO claims VALUES (1, 1), (2, 1), (3, 2);
CREATE TABLE renewals (renewal_id INT PRIMARY KEY, POLICY_NO INT REFERENCES POLICY_ACCT);
INSERT INTO renewals VALUES (1, 1);
CREATE TABLE Vendors (VendorID INT PRIMARY KEY, CompanyName TEXT, ContactName TEXT, Rating INT);
INSERT INTO Vendors SELECT n, 'Firm ' || greatest(n, 1), 'Contact ' || n, n FROM range(20) t (n);
CREATE TABLE grants (yr INT, qtr INT, grant_amt INT);
INSERT INTO grants VALUES (2023, 1, 1), (2024, 1, 2), (2024, 2, 4);
"""


@pytest.fixture(scope="module")
def clinics(tmp_path_factory):
    workspace = open_workspace(tmp_path_factory.mktemp("clinics"), CLINICS)
    yield workspace
    workspace.close()


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("total net amount in 2024", [(23,)]),
        ("total net amount by clinic", [("Alder", 130), ("Birch", 3)]),
        ("total net amount by region", [("Northern", 130), ("Southern", 3)]),
        ("number of patients by county", [("Fife", 1), ("Kent", 2)]),
        ("total net amount by origination channel", [("Desk", 110), ("Post", 23)]),
        ("which patient has the highest total net amount", [("Ada Roy", 110)]),
        ("how many policies are there", [(2,)]),
        ("total grant amount in 2024", [(6,)]),
        ("total grant amount in Q2 2024", [(4,)]),
    ],
)
def test_answers(clinics, question, expected):
    assert sorted(map(tuple, rows(clinics, question))) == expected


def test_a_name_that_two_things_share_is_still_shown(clinics):
    assert "Firm 19" in rows(clinics, "which vendor has the highest rating")[0]


def test_the_reading_has_business_words_and_says_whose_date_it_is(clinics):
    reading = planned(clinics, "total net amount by county in 2024").reading
    assert "net amount by county name" in reading
    assert "going by the patient bill's posting date" in reading


def test_lines_of_something_else_do_not_borrow_a_date(clinics):
    assert isinstance(planned(clinics, "total refund amount in 2023"), Refusal)


def test_the_long_way_round_is_not_swapped_for_the_short_one(clinics):
    refusal = planned(clinics, "total net amount of patients whose clinic is Birch")
    assert "or of PATIENT_MSTR" in refusal.message


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ("crm_leads erp_leads pos_tills", ["crm leads", "erp leads", "tills"]),
        ("zq_leads zq_tills fn_bills old_rates", ["leads", "tills", "bills", "old rates"]),
        ("car_makers car_names car_models", ["car makers", "car names", "car models"]),
        ("tax_rates shops tills", ["tax rates", "shops", "tills"]),
        ("item_mstr items site_ref", ["item master", "items", "site"]),
    ],
)
def test_a_table_keeps_the_words_that_tell_it_apart(tables, expected):
    names = everyday_names({table: table for table in tables.split()}, ["car_id"], {})
    assert [" ".join(words) for words in names.values()] == expected


def test_some_abbreviations_hold_only_at_the_end_of_a_name():
    assert spelt_out(["cd", "cnt"]) == ["cd", "count"]
    assert spelt_out(["port", "nm"]) == ["port", "name"]
    assert spelt_out(["distance", "nm"], is_number=True) == ["distance", "nm"]
