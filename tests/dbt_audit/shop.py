"""A small dbt project in the jaffle-shop style, with seeded faults under `models/faulty`."""

from dbstar.core.settings import load_settings
from dbstar.dbt.project import DbtProject

STATUSES = ("placed", "shipped", "completed", "completed", "returned", "no")
METHODS = ("card", "o'clock", "{{ 1 + 1 }}", "ref('x')", "a, b: #c")


def _csv(header, rows):
    return "\n".join([header, *(",".join(f'"{cell}"' for cell in row) for row in rows)]) + "\n"


STAGING_YAML = """\
version: 2  # kept

models:
    # People who order.
    - name: stg_customers
      columns:
          - name: customer_id
            tests: &key_tests
                - unique
                - not_null
          - name: first_name  # as given
            description: |
                Two lines
                of text.

          - name: gender
            meta: {pii: true}

    - name: stg_orders
      columns:
          - name: order_id
            tests: *key_tests
          - name: status
            tests:
                - accepted_values:
                      values: ['placed', 'shipped', 'completed', 'returned', 'no']
          - name: customer_id
            tests: [not_null]
""".replace("\n", "\r\n")

FAULTY_YAML = """\
version: 2
models:
  - name: order_report
    columns:
      - name: order_id
        tests: [unique, not_null]
      - name: state
        tests: [not_null]
      - name: legacy_code
  - name: recent_orders
    columns:
      - name: order_id
        tests: [unique, not_null]
      - name: status
        tests:
          - accepted_values:
              values: [placed]
              config: {severity: warn}
      - name: refund
        tests:
          - not_null:
              config: {where: "order_id < 0"}
      - name: order_date
        tests:
          - not_null:
              config: {enabled: false}
"""

FILES = {
    "dbt_project.yml": """\
name: shop
profile: shop
models:
  shop:
    +materialized: table
    staging: {+materialized: view}
""",
    "profiles.yml": "shop:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: shop.duckdb}\n",
    "seeds/raw_customers.csv": _csv(
        "id,first_name,gender,Group",
        [(n, ("Ann", "Bo", "Cy")[n % 3], "fm"[n % 2], ("retail", "trade")[n % 2]) for n in range(1, 31)],
    ),
    "seeds/raw_orders.csv": _csv(
        "id,user_id,order_date,status",
        [(n, n * 7 % 25 + 1, f"2024-01-{n % 28 + 1:02}", STATUSES[n % 6]) for n in range(1, 101)],
    ),
    "seeds/raw_payments.csv": _csv(
        "id,order_id,payment_method,amount",
        [(n, n % 100 + 1, METHODS[n % 5], 1000 + n * 13) for n in range(1, 121)],
    ),
    "models/staging/schema.yml": STAGING_YAML,
    "models/staging/stg_customers.sql": (
        "select id as customer_id, first_name, gender, \"Group\" from {{ ref('raw_customers') }}"
    ),
    "models/staging/stg_orders.sql": (
        "select id as order_id, user_id as customer_id, order_date, status from {{ ref('raw_orders') }}"
    ),
    "models/staging/stg_payments.sql": (
        "select id as payment_id, order_id, payment_method, amount / 100 as amount "
        "from {{ ref('raw_payments') }}"
    ),
    "models/marts/int_order_payments.sql": """\
{{ config(materialized='ephemeral') }}
select order_id, sum(amount) as amount,
    sum(case when payment_method = 'card' then amount else 0 end) as card_amount
from {{ ref('stg_payments') }} group by 1
""",
    "models/marts/orders.sql": """\
{{ config(materialized='incremental', unique_key='order_id') }}
with orders as (select * from {{ ref('stg_orders') }}),
final as (
    select orders.*, paid.amount, 'shop' as origin
    from orders left join {{ ref('int_order_payments') }} as paid using (order_id)
)
select * from final -- from raw_orders
{% if is_incremental() %} where order_date > (select max(order_date) from {{ this }}) {% endif %}
""",
    "models/marts/customers.sql": """\
with customers as (select * from {{ ref('stg_customers') }}),
totals as (
    select customer_id, min(order_date) as first_order, count(*) as number_of_orders
    from {{ ref('stg_orders') }} group by 1
)
select customers.customer_id, gender as segment, first_order, number_of_orders
from customers left join totals on totals.customer_id = customers.customer_id
""",
    "models/marts/daily_sales.sql": (
        "select order_date, status, sum(amount) as revenue from {{ ref('orders') }} group by 1, 2"
    ),
    "models/faulty/schema.yml": FAULTY_YAML,
    "models/faulty/order_report.sql": """\
select o.order_id, p.payment_id, o.status
from {{ ref('stg_orders') }} as o left join {{ ref('stg_payments') }} as p on p.order_id = o.order_id
""",
    "models/faulty/customer_revenue.sql": """\
select o.customer_id, sum(o.amount) as revenue
from {{ ref('orders') }} as o join {{ ref('stg_payments') }} as p on p.order_id = o.order_id group by 1
""",
    "models/faulty/recent_orders.sql": """\
-- depends_on: {{ ref('stg_orders') }}
select order_id, case when order_id = 5 then 999 else customer_id end as customer_id, order_date, status,
    case when order_id < 0 then 1 end as refund, year(order_date) as order_year,
    case when order_id = 7 then 'onlin' when order_id % 2 = 0 then 'online' else 'store' end as channel
from main.stg_orders
""",
    "models/faulty/unbuilt.sql": "select order_id from {{ ref('stg_orders') }}",
    "models/faulty/settings.sql": "select name from duckdb_settings() limit 3",
}


def flags(directory):
    return {"project_dir": directory, "profiles_dir": directory, "home": directory / ".dbstar"}


def build_shop(directory):
    for name, text in FILES.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(text.encode())
    project, artifacts = DbtProject(load_settings(**flags(directory))), directory.parent / "artifacts"
    run = project.run(["build"], exclude=["unbuilt", "resource_type:test"], target_path=artifacts)
    assert run.succeeded, run.error
    project.adopt_artifacts(artifacts, project.fingerprint())
    return directory
