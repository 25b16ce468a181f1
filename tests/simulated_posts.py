"""Simulated posts from a few cities, whose words and handles are planted."""

import numpy as np
import pandas as pd

CITIES = {
    "boston": (42.36, -71.06),
    "lagos": (6.45, 3.39),
    "suva": (-18.14, 179.9),  # its posts lie on both sides of the date line
    "tokyo": (35.68, 139.69),
}
LOCAL_WORDS = {
    "boston": ["fenway", "chowder", "wicked"],
    "lagos": ["wahala", "jollof", "danfo"],
    "suva": ["bula", "kava", "vinaka"],
    "tokyo": ["渋谷", "ラーメン", "電車"],
}
COMMON_WORDS = [a + b + c for a in "bdkl" for b in "aeo" for c in "ntsr"]


def simulated_posts(count, seed, local=0.6, words=5):
    """`text`, `lat`, `lon`, `region` and `user`. A share `local` of the posts has a local word."""
    random = np.random.default_rng(seed)
    rows = []
    for _ in range(count):
        city = random.choice(list(CITIES))
        text = list(random.choice(COMMON_WORDS, words))
        if random.random() < local:
            text.insert(random.integers(words), random.choice(LOCAL_WORDS[city]))
        lat, lon = CITIES[city] + random.normal(0, 0.3, 2)
        user = f"{city[0]}{random.integers(5)}"
        rows.append((" ".join(text), lat, (lon + 180) % 360 - 180, str(city), user))
    return pd.DataFrame(rows, columns=["text", "lat", "lon", "region", "user"])
