"""Why a figure changed between two periods: the few segments that account for it, if any do."""
