"""Questions put too freely for the grammar. Their pieces are found in any order, and said again plainly.

The plain wording goes through the grammar like any other, so it meets the same doubts. A piece that finds
no place in it, or a word that isn't known to be harmless, leaves the question unread.
"""
