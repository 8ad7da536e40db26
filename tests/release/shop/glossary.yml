version: 1
terms:
  takings: total amount of paid orders
corrections:
  - question: How many refunds are there?
    correction: Leave out refunds that have no order.
    run: f3ceadcf2d23
    steps: e692b78bfbcf
    added: '2026-12-26T11:17:16+00:00'
