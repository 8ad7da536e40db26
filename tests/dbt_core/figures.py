"""The example's figures, worked out in Python from its raw rows, with none of its models or metrics."""

from collections import Counter
from decimal import Decimal


def loss_rates(fetch, start):
    names = dict(fetch("SELECT id, name FROM raw.institutions"))
    owners = {
        account: names[owner] for account, owner in fetch("SELECT id, institution_id FROM raw.accounts")
    }
    volume, losses, owner_of = Counter(), Counter(), {}
    for key, account, day, amount, code in fetch(
        "SELECT id, account_id, booked, amount, status_code FROM raw.transactions"
    ):
        if day >= start:
            owner_of[key] = owners[account]
            volume[owners[account]] += amount if code.lower().startswith("s") else Decimal(0)
    recovered = Counter()
    for case, amount in fetch("SELECT case_id, amount FROM raw.recoveries"):
        recovered[case] += amount
    for case, key, code, amount in fetch(
        "SELECT id, transaction_id, status_code, amount FROM raw.fraud_cases"
    ):
        if key in owner_of and code.lower().startswith("conf"):
            losses[owner_of[key]] += amount - recovered[case]
    return {name: float(losses[name] / total) for name, total in volume.items()}
