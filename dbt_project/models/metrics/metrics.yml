version: 2

metrics:
  - name: transaction_volume
    label: Transaction volume
    description: The dollar value of settled transactions. Reversed, declined and pending ones are left out.
    type: simple
    type_params:
      measure: transaction_amount
    filter: "{{ Dimension('transaction__status') }} = 'settled'"
    config:
      meta:
        synonyms: [payment volume, settled volume]

  - name: fraud_losses
    label: Fraud losses
    description: Confirmed fraud less what was recovered, in dollars, dated by the disputed transaction.
    type: simple
    type_params:
      measure: {name: net_loss, fill_nulls_with: 0}
    config:
      meta:
        synonyms: [net fraud losses, losses]

  - name: fraud_loss_rate
    label: Fraud loss rate
    description: Fraud losses, net of recoveries, as a share of settled transaction volume.
    type: ratio
    type_params:
      numerator: fraud_losses
      denominator: transaction_volume
    config:
      meta:
        synonyms: [loss rate]
        format: percent

  - name: gross_fraud
    label: Gross fraud
    description: The dollar value of confirmed fraud before any recovery.
    type: simple
    type_params:
      measure: disputed
    filter: "{{ Dimension('fraud_case__status') }} = 'confirmed'"

  - name: recovery_rate
    label: Recovery rate
    description: The share of confirmed fraud that has come back. Recent cases have had less time to recover.
    type: derived
    type_params:
      expr: (gross_fraud - fraud_losses) / nullif(gross_fraud, 0)
      metrics:
        - name: gross_fraud
        - name: fraud_losses
    config:
      meta:
        format: percent

  - name: confirmed_case_count
    label: Confirmed case count
    description: The number of fraud cases that an investigation upheld.
    type: simple
    type_params:
      measure: cases
    filter: "{{ Dimension('fraud_case__status') }} = 'confirmed'"
