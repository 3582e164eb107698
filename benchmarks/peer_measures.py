"""The measures that arrowts and the `irreversibility` package have in common."""

# Each of the `irreversibility` package's statistics, with our measure. BDS tests independence, not this.
MEASURES = {
    "Casali": "casali",
    "COP": "continuous-ordinal",
    "CostaIndex": "costa",
    "DFK": "daw-finney-kennel",
    "Diks": "diks",
    "LocalCC": "local-clustering",
    "MSTrends": "micro-trends",
    "PermPatterns": "ordinal",
    "Pomeau": "pomeau",
    "ProductOfPowers": "product-of-powers",
    "Ramsey": "ramsey-rothman",
    "Skewness": "skewness",
    "TernaryCoding": "ternary",
    "TPLength": "trend-lengths",
    "VisibilityGraph": "horizontal-visibility",
    "Zumbach": "zumbach",
}
