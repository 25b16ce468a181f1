"""The KDE classifier written out plainly, with a dense grid per feature, and a test corpus."""

import math
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa

from spatialfocus.text.words import Tokens

# The last two straddle the date line and touch a pole.
TOWNS = {"boston": (42.4, -71.1), "lagos": (6.5, 3.4), "suva": (-18.1, 178.4), "alert": (86, -62)}


def simulated_documents(count, seed=0, towns=TOWNS, scatter=2.0):
    """`(lat, lon, features)` around towns, whose words are likelier there than elsewhere."""
    random, names, documents = np.random.default_rng(seed), list(towns), []
    for _ in range(count):
        town = names[random.integers(len(names))]
        lat, lon = towns[town] + random.normal(0, scatter, 2)
        features = [f"common{random.zipf(1.5) % 40}" for _ in range(random.integers(0, 6))]
        for _ in range(random.integers(1, 4)):
            source = town if random.random() < 0.9 else names[random.integers(len(names))]
            features.append(f"{source}{random.integers(5)}")
        documents.append((round(min(lat, 90), 4), round((lon + 180) % 360 - 180, 4), features))
    return documents


def as_tokens(feature_lists):
    flat = pa.array([word for words in feature_lists for word in words], pa.large_string())
    return Tokens.encode(flat, np.cumsum([0, *map(len, feature_lists)]))


def as_lines(documents, located=True):
    rows = ([lat, lon, *words] if located else words for lat, lon, words in documents)
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


class Reference:
    def __init__(self, documents, columns, sigma, threshold=1, stop_words=(), wrap=True):
        self.columns, self.width, self.sigma, self.wrap = columns, 360 / columns, sigma, wrap
        self.rows = math.ceil(columns / 2)
        counts = Counter(word for *_, words in documents for word in words)
        kept = [word for word in counts if counts[word] >= threshold and word not in stop_words]
        self.mass = {word: np.zeros((self.rows, columns)) for word in kept}
        self.document_mass = np.zeros((self.rows, columns))
        self.members, self.occurrences = defaultdict(list), defaultdict(list)
        for lat, lon, words in documents:
            lon = -180 if lon == 180 else lon
            added = self.observation(lat, lon)
            self.document_mass += added
            self.members[self.cell(lat, lon)].append((lat, lon))
            for word in words:
                if word in self.mass:
                    self.mass[word] += added
                    self.occurrences[word].append((lat, lon))
        self.total = sum(self.mass.values())

    def cell(self, lat, lon):
        return min(int((lat + 90) / self.width), self.rows - 1), int((lon + 180) / self.width)

    def middle(self, y, x):
        return (y + 0.5) * self.width - 90, (x + 0.5) * self.width - 180

    def centroid(self, y, x):
        return np.mean(self.members.get((y, x)) or [self.middle(y, x)], axis=0)

    def density(self, distance):
        return math.exp(-(distance**2) / (2 * self.sigma**2)) / (2 * math.pi * self.sigma**2)

    def observation(self, lat, lon):
        grid, (own_y, own_x) = np.zeros((self.rows, self.columns)), self.cell(lat, lon)
        if self.sigma is None:
            grid[own_y, own_x] = 1
            return grid
        reach = 0
        while self.density(reach * self.width) >= 0.001:
            reach += 1
        for y in range(max(own_y - reach, 0), min(own_y + reach, self.rows)):
            for x in range(own_x - reach, own_x + reach):
                if self.wrap or 0 <= x < self.columns:
                    distance = math.dist(self.middle(y, x), (lat, lon))
                    grid[y, x % self.columns] += self.density(distance)
        return grid

    def scores(self, words, prior=0.01, unknown=False, kullback_leibler=False):
        """Every cell's score; greater is better."""

        def log_p(word):
            below = self.total + prior * (len(self.mass) + 1 + unknown)
            return np.log((self.mass.get(word, 0) + prior) / below)

        known = Counter(word for word in words if word in self.mass)
        if kullback_leibler:
            shares = {word: count / len(known) for word, count in known.items()}
            return 0 * self.total - sum(q * (math.log(q) - log_p(w)) for w, q in shares.items())
        log_prior = np.log((1 + self.document_mass) / (1 + self.document_mass).sum())
        return log_prior + sum(map(log_p, words if unknown else known.elements()))

    def best(self, words, **scoring):
        """The row and column of the best candidate."""
        scores = np.where(self.document_mass > 0, self.scores(words, **scoring), -np.inf)
        return divmod(int(scores.argmax()), self.columns)

    def posterior(self, words, **scoring):
        scores = self.scores(words, **scoring)
        odds = np.exp(scores - scores.max())
        return odds / odds.sum()

    def c_model_text(self, matrices=True):
        """The model in the C program's file format."""

        def listed(grid):
            return [f"{x} {y} {grid[y, x]:g}" for x, y in np.argwhere(grid.T)]

        prior = (1 + self.document_mass) / (1 + self.document_mass).sum()
        lines = [f"#LONGRANULARITY# {self.columns}", "#TWEETMATRIX#", *listed(prior), "#END#"]
        lines.append("#CENTROIDS#")
        lines += ["{:g} {:g}".format(*self.centroid(y, x)) for y, x in np.ndindex(prior.shape)]
        lines.append("#END#")
        for index, (word, mass) in enumerate(self.mass.items()):
            lines.append(f"#WORD# {index} {word}")
            lines += [f"{lat:g} {lon:g}" for lat, lon in self.occurrences[word]]
            lines += ["#MATRIX#", *listed(mass), "#END#"] if matrices else ["#END#"]
        return "\n".join([*lines, "#END#", "#WORDMATRIX#", *listed(self.total), "#END#", ""])
