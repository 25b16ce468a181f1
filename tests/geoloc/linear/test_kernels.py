"""Each kernel of the linear method against a slow, obvious twin."""

import itertools
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoloc.answers.calibration import softmax
from geoloc.linear import clues as clue_module
from geoloc.linear import memory as memory_module
from geoloc.linear import network, placing
from geoloc.linear.clues import BANDS, CHANNELS, EVIDENCE, Clues
from geoloc.linear.features import KIND_SHIFT, PAIR, SHORT_RUN, ParsedTexts
from geoloc.linear.index import KeyIndex, frozen
from geoloc.linear.judge import Cases, Judge
from geoloc.linear.memory import MOST_RARE, ZONES_KEPT, memorise
from geoloc.linear.ridge import locality, train_ridge
from spatialfocus.text.words import as_strings, tokenize
from tests.simulated_posts import simulated_posts

SITE_ZONE = frozen(np.repeat(np.arange(30, dtype=np.int32), 2))
ZONE_SHARES = np.full(30, 0.0317)  # so that no count ties with the bar for a mark


def parse(texts):
    return ParsedTexts.parse(as_strings(texts))


def key_lists(texts):
    features = parse(texts).features()
    return np.split(features.keys >> KIND_SHIFT, features.offsets[1:-1])


def plain_features(text):
    padded = " ".join(["", *text.split(), ""])
    runs = {padded[i : i + n] for n in (1, 2, 3, 5) for i in range(len(padded) - n + 1)}
    words = tokenize([text], keep_contacts=True).to_lists()[0]
    return {*(runs if text.strip() else ()), *zip(words), *itertools.pairwise(words)}


@given(*[st.text("ab@é東🎉 \n", max_size=30)] * 2)
def test_texts_share_keys_where_they_share_features(one, other):
    keys = key_lists([one, other])
    plain = plain_features(one), plain_features(other)
    assert [len(each) for each in keys] == [len(each) for each in plain]
    assert len(np.intersect1d(*keys)) == len(plain[0] & plain[1])


@pytest.mark.parametrize("size", [0, 1, 3000])
def test_the_index_finds_what_searchsorted_does(size):
    random = np.random.default_rng(size)
    distinct = random.integers(0, 2**64, size, np.uint64)
    keys = np.sort(np.repeat(distinct, random.integers(1, 9, size)))
    asked = np.r_[distinct, random.integers(0, 2**64, 100, np.uint64)]
    places, counts = KeyIndex.build(keys, 4).find_all(asked)
    first, last = np.searchsorted(keys, asked), np.searchsorted(keys, asked, "right")
    assert (counts == last - first).all()
    assert (places == np.where(last > first, first, len(keys))).all()


@pytest.fixture(scope="module")
def corpus():
    posts = simulated_posts(300, seed=3)
    random = np.random.default_rng(0)
    texts = [f"{text} @{random.integers(150)}x" for text in posts["text"]]
    sites = posts["region"].factorize()[0] * 15 + random.integers(0, 15, len(posts))
    held = np.arange(len(texts)) % 5 == 0
    blocks = [(parse(texts[i : i + 100]), (2 * sites + held)[i : i + 100]) for i in (0, 100, 200)]
    return texts, sites, held, blocks, memorise(blocks, SITE_ZONE, ZONE_SHARES)


def recall(memories, memory, texts):
    features = parse(texts).features()
    return Clues.recall(memory, features, memories.common.find(features.keys), SITE_ZONE)


def plain_clues(key, sites, common):
    """(site, share of the zone, share of the site) for a feature that was seen at `sites`."""
    if key & 7 == SHORT_RUN or (not common and key & 7 == PAIR and len(sites) == 1):
        return []
    if not common:
        return [(site, 1 / len(sites), 1 / len(sites)) for site in sites]
    marks = []
    for zone, count in Counter(SITE_ZONE[sorted(sites)]).items():
        own = Counter(site for site in sorted(sites) if SITE_ZONE[site] == zone)
        site, at_site = own.most_common(1)[0]
        if count >= max(2, len(sites) * 0.0951 / 1.0951):
            marks.append((site, count / len(sites), at_site / len(sites)))
    return sorted(marks, key=lambda mark: -mark[1])[:ZONES_KEPT]


@pytest.mark.parametrize("which", ["whole", "partial"])
def test_the_memory_gives_the_clues_of_plain_counting(corpus, which):
    texts, sites, held, _, memories = corpus
    seen, totals = defaultdict(list), Counter()
    for keys, site, is_held in zip(key_lists(texts), sites, held, strict=True):
        totals.update(keys.tolist())
        for key in keys.tolist() if which == "whole" or not is_held else ():
            seen[key].append(site)
    for text in texts[:100:5]:  # held out, so the partial memory must not know them
        expected, found = np.zeros((2, len(SITE_ZONE), 2))
        for key in key_lists([text])[0].tolist():
            for site, *shares in plain_clues(key, seen[key], totals[key] > MOST_RARE):
                expected[site] += shares
        for clue in recall(memories, getattr(memories, which), [text]).found:
            found[clue["site"]] += clue["share"], clue["site_share"]
        assert expected.sum() > 0
        assert found == pytest.approx(expected, rel=0.03, abs=0.01)


def test_counting_in_several_passes_changes_nothing(corpus, monkeypatch):
    *_, blocks, memories = corpus
    monkeypatch.setattr(memory_module, "_KEYS_AT_ONCE", 10_000)
    again = memorise(blocks, SITE_ZONE, ZONE_SHARES)
    assert np.array_equal(again.whole.summaries, memories.whole.summaries)
    assert np.array_equal(again.whole.rare_sites, memories.whole.rare_sites)


def test_evidence_is_the_clues_summed_by_zone(corpus):
    texts, *_, memories = corpus
    clues = recall(memories, memories.whole, [*texts[:5], ""])
    chances = softmax(np.random.default_rng(1).normal(0, 3, (6, 30)).astype("f4"))
    neighbours = frozen((np.arange(30)[:, None] + [1, 2]) % 30)
    shortlist, evidence = clues.evidence(chances, SITE_ZONE, neighbours, 8)
    for text, found in enumerate(np.split(clues.found, clues.offsets[1:-1])):
        sums, rare = np.zeros((30, EVIDENCE)), np.zeros((30, 4))
        for site, channel, share, agreement, _ in found.tolist():
            zone, family, band = SITE_ZONE[site], clue_module._FAMILY[channel], channel % BANDS
            sums[zone, channel] += share
            sums[zone, CHANNELS + 3 * family + max(band // 2 - 1, 0)] += agreement
            rare[zone, family] += share * (band < 4)
        sums[:, -11:-7] = rare[neighbours[:, 0]] / 2 + rare[neighbours[:, 1]] / 3
        sums[:, -7:-3] = rare.sum(axis=0) / 5
        assert evidence[text] == pytest.approx(sums[shortlist[text]], rel=1e-4)
        priority = chances[text] * (1 + rare @ clue_module._URGENCY) ** 2
        assert len(set(shortlist[text])) == 8
        assert priority[shortlist[text]].min() >= 0.96 * np.sort(priority)[-8]


def test_zones_are_spread_over_sites_by_the_weighted_clues(corpus):
    texts, sites, *_, memories = corpus
    clues, random = recall(memories, memories.whole, texts[:5]), np.random.default_rng(2)
    zones = softmax(random.normal(size=(5, 30)).astype("f4"))
    prior = frozen(np.tile(np.float32([0.3, 0.7]), 30))
    weights = frozen(random.random((CHANNELS, 2), "f4"))
    posterior = placing.spread(zones, clues, SITE_ZONE, prior, weights)
    assert posterior.reshape(5, 30, 2).sum(axis=2) == pytest.approx(zones, rel=1e-4)
    at_site, in_zone = placing.clue_sums(clues, sites[:5], SITE_ZONE) @ weights.ravel()
    expected = zones[range(5), SITE_ZONE[sites[:5]]] * (prior[sites[:5]] + at_site) / (1 + in_zone)
    assert posterior[range(5), sites[:5]] == pytest.approx(expected, rel=1e-4)


def test_embedding_and_descent_match_dense_arithmetic():
    random = np.random.default_rng(3)
    counts, kinds = random.integers(9, 99, 40), np.zeros(40, np.uint8)
    inputs, _ = network.FeatureRows.choose(counts, kinds, 100, most=30)
    texts = [random.permutation(41)[:size] for size in (0, 3, 22)]
    bags = inputs.bags(np.concatenate(texts).astype(np.uint32), np.array([0, 0, 3, 25]))
    dense = np.zeros((3, 30))
    for vector, features in zip(dense, texts, strict=True):
        kept = [f for f in features if inputs.rows[f] >= 0]
        vector[inputs.rows[kept]] = np.log(101 / counts[kept])
        vector /= np.linalg.norm(vector) + 1e-9
    table, sums = random.normal(size=(30, 20)).astype("f4"), np.zeros((3, 20), "f4")
    scales = frozen(random.random(30, "f4"))
    network._embed(table, scales, bags.rows, bags.weights, bags.offsets, sums)
    assert sums == pytest.approx(dense * scales @ table, abs=1e-5)

    gradients, squares = random.normal(size=(3, 20)).astype("f4"), np.ones(30, "f4")
    expected, expected_squares = table.copy(), np.ones(30)
    for vector, gradient in zip(dense, gradients, strict=True):
        expected_squares += vector**2 * (gradient @ gradient)
        expected -= 0.5 * np.outer(vector / np.sqrt(expected_squares), gradient)
    network._descend(table, squares, bags.rows, bags.weights, bags.offsets, gradients, 0.5)
    assert table == pytest.approx(expected, abs=1e-5)


def test_the_judges_gradients_are_the_slopes_of_its_loss():
    random = np.random.default_rng(4)
    shortlist = np.array([random.permutation(6)[:3] for _ in range(5)])
    cases = Cases(random.normal(size=(5, 6)), shortlist, random.random((5, 3, EVIDENCE)))
    weights = np.array([0.7]), random.normal(0, 0.2, (EVIDENCE, 4)), random.normal(size=4)
    judge, zones, region = Judge(*weights, np.ones(2)), shortlist[:, 0], np.arange(6) // 2

    def loss():
        chances = softmax(judge.scores(cases))
        regions = chances[:, ::2] + chances[:, 1::2]
        return -np.log(chances[range(5), zones] * regions[range(5), region[zones]]).sum() / 2

    for array, gradient in zip(weights, judge.gradients(cases, zones, region), strict=True):
        before, step = loss(), random.normal(0, 1e-7, array.shape)
        array += step
        assert loss() - before == pytest.approx(np.sum(gradient * step), rel=1e-3)


def as_bags(dense):
    text, row = np.nonzero(dense)
    offsets = np.searchsorted(text, np.arange(len(dense) + 1))
    return network.Bags(row.astype(np.uint32), dense[text, row].astype("f4"), offsets)


def test_the_ridge_solves_the_normal_equations():
    random = np.random.default_rng(5)
    dense = random.random((60, 40)) * (random.random((60, 40)) < 0.2)
    targets = random.normal(size=(60, 3)).astype("f4")
    expected = dense @ np.linalg.solve(dense.T @ dense + 2 * np.eye(40), dense.T @ targets)
    ridge = train_ridge(as_bags(dense), 40, targets, 2.0)
    assert ridge.estimates(as_bags(dense)) == pytest.approx(expected, abs=0.12)


def test_a_word_is_local_if_many_authors_of_one_side_use_it():
    author = np.arange(400) // 10
    east = author % 2 == 0
    words = np.c_[np.ones(400), east, author == 0]  # everybody's, the east's, and one author's
    common, local, habit = locality(as_bags(words), 3, author, np.where(east, 1, -1)[:, None] * 1.0)
    assert local == pytest.approx(np.sqrt(20 * 19) / 25, abs=0.01)
    assert common == habit < 0.04
