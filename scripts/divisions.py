"""First-level divisions outside the US: those of GeoNames, drawn with Natural Earth's units.

Where Natural Earth's units are finer, as in France or Spain, a division is their union, and the
units are kept as counties. Where they are coarser or older, they are shared out by nearest town.
"""

import difflib
from collections import defaultdict

import pandas as pd
import pycountry
import shapely

from scripts.outlines import holders, share_out
from spatialfocus.places.names import area_key
from spatialfocus.places.tables import US_TERRITORIES

SIMPLIFY_DEGREES = 0.02
LANGUAGES = [
    "de",
    "es",
    "fr",
    "pt",
    "it",
    "nl",
    "id",
    "pl",
    "sv",
    "tr",
    "ru",
    "ar",
    "ja",
    "ko",
    "zh",
]
# Divisions whose ISO code neither their names nor Natural Earth's units lead to.
CODES = {
    "AR-C": "Buenos Aires F.D.",
    "BD-C": "Dhaka Division",
    "BY-HM": "Minsk City",
    "CO-DC": "Bogota D.C.",
    "ID-KI": "East Kalimantan",
    "ID-KU": "North Kalimantan",
    "ID-MA": "Maluku",
    "ID-PA": "Papua",
    "ID-PB": "West Papua",
    "IT-23": "Aosta Valley",
    "MX-CMX": "Mexico City",
    "PE-LMA": "Lima Province",
    "RO-B": "Bucharest",
    "UA-30": "Kyiv City",
    "UA-32": "Kyiv Oblast",
    "VN-SG": "Ho Chi Minh City (HCMC)",
}
EVERYDAY_NAMES = {
    "AR-C": "CABA|Capital Federal",
    "CA-QC": "PQ",
    "CA-NL": "Newfoundland",
    "DE-NW": "NRW",
    "IN-DL": "NCT of Delhi|National Capital Territory of Delhi|NCR",
    "MX-CMX": "CDMX|Distrito Federal|Ciudad de México",
    "MX-MEX": "State of Mexico|Estado de México|Edomex",
    "ES-VC": "Valencian Community|Comunitat Valenciana|Comunidad Valenciana",
    "ES-CL": "Castile and León",
    "ES-CM": "Castile-La Mancha",
    "PH-00": "Metro Manila|National Capital Region|NCR",
}


def divide(units, towns, names, countries):
    """The divisions and the finer units, as lists of rows with their `towns`."""
    towns = towns.assign(division=(towns["country"] + "." + towns["state"]))
    towns["division"] = towns["division"].where(towns["division"].isin(names))
    units = units[~units["iso_a2"].isin(["US", "AQ", *US_TERRITORIES])].reset_index(drop=True)
    units["outline"] = shapely.make_valid(
        shapely.coverage_simplify(units["outline"].to_numpy(), SIMPLIFY_DEGREES),
        method="structure",
        keep_collapsed=False,
    )
    towns = towns[~towns["country"].isin(["US", "AQ", *US_TERRITORIES])].copy()
    towns["unit"] = holders(units["outline"].to_numpy(), towns["lat"], towns["lon"])
    # A country without divisions is its own.
    undivided = towns.groupby("country")["division"].transform("count") == 0
    towns.loc[undivided, "division"] = towns["country"]
    towns = towns.dropna(subset="division")
    pieces = _pieces(units, towns)
    rows, finer = [], []
    for division, members in towns.groupby("division"):
        country, state = division[:2], division[3:]
        whole = [units.iloc[unit] for unit, _, is_whole in pieces[division] if is_whole]
        name = (
            names.get(division, "").removeprefix("State of ") or countries[country]["name"].strip()
        )
        spellings, translated, codes = _spellings(name, country, whole, len(pieces[division]))
        row = {"country": country, "state": state}
        rows.append(
            row
            | {"id": codes[0] if codes else division, "name": f"{name}, {country}"}
            | {"spellings": spellings, "translations": translated, "codes": codes}
            | {"outline": shapely.union_all([piece for _, piece, _ in pieces[division]])}
            | {"towns": members}
        )
        for unit in whole:
            inside = members[members["unit"] == unit.name]
            if len(inside) and (codes := _iso_codes(unit, country)):
                title = _texts(unit["name_en"], unit["name"])[0]
                finer.append(
                    row
                    | {"id": codes[0], "name": f"{title}, {country}", "codes": codes}
                    | {"spellings": _texts(title, unit["name"], unit["gn_name"], unit["woe_name"])}
                    | {"translations": translations(unit), "outline": unit["outline"]}
                    | {"towns": inside}
                )
    counts = pd.Series([row["country"] for row in finer]).value_counts()
    finest = counts.index[
        counts > 1.5 * pd.Series([r["country"] for r in rows]).value_counts()[counts.index]
    ]
    return _one_id_each(rows), _one_id_each([row for row in finer if row["country"] in finest])


def _pieces(units, towns):
    """For each division, its land in each unit, and whether that is the whole unit."""
    main_unit = towns.groupby("division")["unit"].agg(lambda unit: unit.mode()[0])
    by_unit, pieces = towns.groupby("unit").indices, defaultdict(list)
    places = shapely.STRtree(shapely.points(towns["lon"], towns["lat"]))
    for index, unit in units.iterrows():
        if index not in by_unit:
            named = [unit["gn_a1_code"]] if unit["gn_a1_code"] in main_unit else []
            nearest = towns["division"].iloc[places.nearest(unit["outline"])]
            if named or nearest[:2] == unit["iso_a2"]:
                pieces[[*named, nearest][0]].append((index, unit["outline"], bool(named)))
            continue
        inside = towns.iloc[by_unit[index]]
        shares = inside["division"].value_counts(normalize=True)
        # A few towns fall on the wrong side of any border.
        owners = [d for d, share in shares.items() if main_unit[d] == index or share > 0.3]
        inside = inside[inside["division"].isin(owners or shares.index[:1])]
        shared = share_out(unit["outline"], inside["lat"], inside["lon"], inside["division"])
        for division, piece in shared.items():
            pieces[division].append((index, piece, piece.area > 0.7 * unit["outline"].area))
    return pieces


def _spellings(name, country, units, pieces):
    """A division's names, its names in other languages, and its ISO codes, the current first."""
    spellings, translated, codes = [name], [], []
    namesakes = [
        u
        for u in units
        if _alike([name], _texts(u["name"], u["name_en"], u["gn_name"], u["name_alt"]))
    ]
    units.sort(key=lambda unit: -unit["outline"].area)
    if len(units) == 1 or (namesakes and len(units) <= 2):
        unit = (namesakes or units)[0]
        if namesakes or pieces == 1:
            spellings += _texts(unit["name"], unit["name_en"], unit["gn_name"])
            translated = translations(unit) + _texts(unit["name_alt"], unit["name_local"])
            codes = _iso_codes(unit, country)
    elif units and len(regions := {unit["region"] for unit in units}) == 1:
        translated = _texts(*regions)
    if current := _current_code(country, spellings, translated, codes, units):
        codes = list(dict.fromkeys([current.code, *codes]))
        spellings += _iso_names(current) + _texts(EVERYDAY_NAMES.get(current.code))
    return spellings, translated, codes


def _current_code(country, spellings, translated, codes, units):
    """The division's entry in today's ISO 3166-2. Natural Earth's codes are often older."""
    listed = sorted(
        pycountry.subdivisions.get(country_code=country) or [],
        key=lambda entry: (bool(entry.parent_code), entry.code),
    )
    tops = [_top(code) for unit in units for code in _iso_codes(unit, country)]

    def named(names):
        keys = list(map(area_key, names))
        votes = {e: sum(keys.count(key) for key in {*map(area_key, _iso_names(e))}) for e in listed}
        return [entry for entry in listed if votes[entry] == max(votes.values()) > 0]

    parents = [e for e in listed if len(tops) > 1 and tops.count(e.code) > len(tops) / 2]
    alike = [entry for entry in listed if _alike(spellings + translated, _iso_names(entry))]
    found = (
        [entry for entry in listed if CODES.get(entry.code) == spellings[0]]
        or [entry for entry in named(spellings[:1]) if not (parents and entry.parent_code)]
        or [entry for entry in listed if entry.code in codes]
        or parents
        or named(spellings + translated)
        or alike[: len(alike) == 1]
    )
    if not found:
        return None
    # Madrid is a province, and also the community that has no other.
    siblings = [entry for entry in listed if entry.parent_code == found[0].parent_code]
    return found[0].parent if found[0].parent_code and len(siblings) == 1 else found[0]


def _top(code):
    while (listed := pycountry.subdivisions.get(code=code)) and listed.parent_code:
        code = listed.parent_code
    return code


def _iso_names(subdivision):
    """ISO writes "Catalunya [Cataluña]" and "Murcia, Región de"."""
    names = subdivision.name.replace("]", "").replace("*", "").split(" [")
    return [*names, *(" ".join(name.split(", ")[::-1]) for name in names)]


def _alike(names, others):
    keys = list(map(area_key, others))
    return any(difflib.get_close_matches(area_key(name), keys, 1, 0.8) for name in names)


def _iso_codes(unit, country):
    return [c for c in _texts(unit["iso_3166_2"]) if c.startswith(f"{country}-") and "~" not in c]


def translations(unit):
    return _texts(*(unit[f"name_{language}"] for language in LANGUAGES))


def _texts(*values):
    return [text for value in values if isinstance(value, str) for text in value.split("|") if text]


def _one_id_each(rows):
    """A code that several rows claim stays with the first whose ISO name is its own."""
    claims = defaultdict(list)
    for row in rows:
        claims[row["id"]].append(row)
    for code, rivals in claims.items():
        listed = pycountry.subdivisions.get(code=code)
        names = _iso_names(listed) if listed else []
        rivals.sort(key=lambda row: not _alike([row["name"][:-4]], names))
        for number, row in enumerate(rivals[1:], 2):
            row |= {"id": f"{code}.{number}", "codes": []}
    for row in rows:
        row["codes"] = [code for code in row["codes"] if code == row["id"] or code not in claims]
    return rows
