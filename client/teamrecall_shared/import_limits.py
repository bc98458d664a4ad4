"""How much one request of an import may hold."""

MOST_GONE = 1000
MOST_RETIRED = 100
