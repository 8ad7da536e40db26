"""A metric and an exposure for the rentals project."""

FILES = {
    "models/days.sql": "SELECT CAST(range AS DATE) AS day FROM range(DATE '2024-01-01', DATE '2024-06-01', "
    "INTERVAL 1 DAY)",
    "models/semantic.yml": """
models:
- {name: days, time_spine: {standard_granularity_column: day}, columns: [{name: day, granularity: day}]}
semantic_models:
- name: trips
  model: ref('trip_log')
  defaults: {agg_time_dimension: started_on}
  entities: [{name: trip, type: primary, expr: trip_id}]
  dimensions: [{name: started_on, type: time, type_params: {time_granularity: day}}]
  measures: [{name: takings, agg: sum, expr: amount}, {name: ridden, agg: sum, expr: minutes}]
metrics:
- {name: takings, label: Takings, type: simple, type_params: {measure: takings}}
- {name: ridden, label: Ridden, type: simple, type_params: {measure: ridden}}
exposures:
- {name: board, type: dashboard, owner: {name: Finance}, depends_on: ["ref('rider_summary')"]}
- {name: map, type: dashboard, owner: {name: Planning}, depends_on: ["ref('city_months')"]}
""",
}
