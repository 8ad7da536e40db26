"""What is normal for the tables that a saved question reads, and the faults of loading that depart from it.

A probe can't call these faults, since the query is still valid. `watch` picks what to measure, `figures`
measures it by day, and `memory` keeps what was seen. `recent` judges new days by the data's own past,
`settled` compares old days with the memory, and `findings` says what that does to the answer.
"""
