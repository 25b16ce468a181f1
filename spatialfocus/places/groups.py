"""Well-known groups of countries and of states, by their ISO codes. They may overlap."""

_CENTRAL_AMERICA = "GT BZ HN SV NI CR PA"
_SOUTH_AMERICA = "AR BO BR CL CO EC GF GY PE PY SR UY VE"
_SPANISH_AMERICA = "MX GT HN SV NI CR PA CU DO PR AR BO CL CO EC PE PY UY VE"
_NORDIC = "DK FI IS NO SE FO AX"
_WESTERN_EUROPE = "GB IE FR BE NL LU DE AT CH LI MC AD ES PT IT SM MT GI IM JE GG"
_BALKANS = "AL BA BG HR ME MK RS SI XK"
_EASTERN_EUROPE = f"PL CZ SK HU RO MD UA BY RU EE LV LT {_BALKANS}"
_GULF = "SA AE KW QA BH OM"
_MIDDLE_EAST = f"{_GULF} YE IQ IR SY LB JO IL PS EG"
_NORTH_AFRICA = "MA DZ TN LY EG SD EH"
_WEST_AFRICA = "NG GH CI SN ML BF NE TG BJ GN GW SL LR GM MR CV"
_EAST_AFRICA = "KE TZ UG RW BI ET SO SS ER DJ"
_SOUTHERN_AFRICA = "ZA NA BW ZW ZM MZ MW LS SZ AO"
_SUB_SAHARAN = f"{_WEST_AFRICA} {_EAST_AFRICA} {_SOUTHERN_AFRICA} CM CD CG GA GQ CF TD MG MU SC KM"
_SOUTH_ASIA = "IN PK BD LK NP BT MV AF"
_SOUTHEAST_ASIA = "ID MY SG BN PH TH VN KH LA MM TL"
_EAST_ASIA = "CN JP KR KP TW HK MO MN"
_CENTRAL_ASIA = "KZ UZ KG TJ TM"

OF_COUNTRIES = {
    "North America": "US CA",
    "Central America": _CENTRAL_AMERICA,
    "the Caribbean": "CU DO HT JM PR TT BS BB AG DM GD KN LC VC AW CW GP MQ KY VI VG TC",
    "South America": _SOUTH_AMERICA,
    "Spanish America": _SPANISH_AMERICA,
    "Latin America": f"{_SPANISH_AMERICA} BR HT",
    "the Americas": f"US CA {_SPANISH_AMERICA} BR HT BZ GY SR JM TT BS BB",
    "the Nordic countries": _NORDIC,
    "the Baltic states": "EE LV LT",
    "the Balkans": _BALKANS,
    "Western Europe": _WESTERN_EUROPE,
    "Eastern Europe": _EASTERN_EUROPE,
    "Europe": f"{_NORDIC} {_WESTERN_EUROPE} {_EASTERN_EUROPE} GR CY",
    "the Gulf states": _GULF,
    "the Middle East": _MIDDLE_EAST,
    "North Africa": _NORTH_AFRICA,
    "the Arab world": f"{_GULF} YE IQ SY LB JO PS {_NORTH_AFRICA} MR",
    "West Africa": _WEST_AFRICA,
    "East Africa": _EAST_AFRICA,
    "Southern Africa": _SOUTHERN_AFRICA,
    "sub-Saharan Africa": _SUB_SAHARAN,
    "Africa": f"{_NORTH_AFRICA} {_SUB_SAHARAN}",
    "Central Asia": _CENTRAL_ASIA,
    "South Asia": _SOUTH_ASIA,
    "Southeast Asia": _SOUTHEAST_ASIA,
    "East Asia": _EAST_ASIA,
    "Asia": f"{_CENTRAL_ASIA} {_SOUTH_ASIA} {_SOUTHEAST_ASIA} {_EAST_ASIA}",
    "Oceania": "AU NZ PG FJ SB VU WS TO NC PF",
}

_NEW_ENGLAND = "CT ME MA NH RI VT"
_MOUNTAIN = "CO ID MT NV UT WY"

# "{}" is where the country is named, if the data has several.
OF_STATES = {
    "US": {
        "New England": _NEW_ENGLAND,
        "the {}Northeast": f"{_NEW_ENGLAND} NY NJ PA",
        "the {}Mid-Atlantic": "NY NJ PA DE MD DC VA",
        "the {}East Coast": f"{_NEW_ENGLAND} NY NJ PA DE MD DC VA NC SC GA FL",
        "the Carolinas": "NC SC",
        "the {}Southeast": "AL FL GA KY MS NC SC TN VA",
        "the {}Deep South": "AL GA LA MS SC",
        "the {}South": "AL AR FL GA KY LA MS NC OK SC TN TX VA WV",
        "the {}Midwest": "IL IN IA KS MI MN MO NE ND OH SD WI",
        "the {}Upper Midwest": "MN WI IA ND SD",
        "the Dakotas": "ND SD",
        "the Great Plains": "ND SD NE KS OK",
        "the {}Southwest": "AZ NM TX NV CA",
        "the {}Mountain West": _MOUNTAIN,
        "the Pacific Northwest": "WA OR ID",
        "the {}West Coast": "CA OR WA",
        "the {}West": f"{_MOUNTAIN} AZ NM CA OR WA AK HI",
    },
    "CA": {
        "Atlantic Canada": "NB NS PE NL",
        "the Prairies": "AB SK MB",
        "western Canada": "AB SK MB BC",
    },
    "BR": {
        "southern Brazil": "PR SC RS",
        "southeastern Brazil": "SP RJ MG ES",
        "northeastern Brazil": "AL BA CE MA PB PE PI RN SE",
        "northern Brazil": "AC AP AM PA RO RR TO",
        "west-central Brazil": "DF GO MT MS",
    },
    "DE": {"eastern Germany": "BE BB MV SN ST TH", "southern Germany": "BY BW"},
    "IN": {
        "South India": "AP KA KL TN TS PY",
        "North India": "DL HR HP JK LA PB RJ UP UK CH",
        "Northeast India": "AR AS MN ML MZ NL SK TR",
    },
    "ID": {"Java": "JK JB JT JI YO BT", "Sumatra": "AC SU SB RI JA SS BE LA"},
    "JP": {
        "Tohoku": "02 03 04 05 06 07",
        "Kanto": "08 09 10 11 12 13 14",
        "Kansai": "24 25 26 27 28 29 30",
        "Chugoku": "31 32 33 34 35",
        "Shikoku": "36 37 38 39",
        "Kyushu": "40 41 42 43 44 45 46",
    },
}
