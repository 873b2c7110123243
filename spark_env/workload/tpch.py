"""The TPC-H sizes, queries and levels that the generator and decima-sim's traces share."""

SIZES = ("2g", "5g", "10g", "20g", "50g", "80g", "100g")
QUERIES = 22
LEVELS = (5, 10, 20, 40, 50, 60, 80, 100)
