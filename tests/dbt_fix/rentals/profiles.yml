rentals:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: rentals.duckdb
