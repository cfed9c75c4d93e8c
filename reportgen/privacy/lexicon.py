"""What is known of a word in Spanish and English: whether it is an ordinary one, a name or a place.

Each list is loaded on first use, since most tables need none.
"""

import unicodedata
from collections.abc import Mapping
from importlib import import_module

from reportgen.caching import cached_on_disk

LANGUAGES = ("en", "es")
_STOP_WORDS = {
    "en": "a about all am an and are as at be but by can did do for from get got had has have he her here "
    "him his how i if in is it its just me my no not now of on or our out said she so that the their them "
    "there they this to u up us was we were what when who why with would you your",
    "es": "a al algo como con cuando de del desde donde el ella en era es esa ese eso esta este esto fue "
    "ha han hay he la las le les lo los me mi mis muy más ni no nos o para pero por porque que qué se ser "
    "si sin sobre son soy su sus sí te tu un una y ya yo él está",
}
STOP_WORDS = {language: frozenset(words.split()) for language, words in _STOP_WORDS.items()}
ANY_STOP_WORD = STOP_WORDS["en"] | STOP_WORDS["es"]
PARTICLES = frozenset({"de", "del", "la", "las", "los", "van", "von", "da", "di"})
TITLES = frozenset(
    {"sr", "sra", "srta", "don", "doña", "dr", "dra", "mr", "mrs", "ms", "llamo", "firmado", "atte"}
)
# These come before a street's name in Spanish, and after it in English.
_STREET_FIRST = (
    "calle c avenida avda av plaza paseo camino carretera ctra ronda rambla pasaje cuesta glorieta vial via "
    "urbanización urbanizacion callejón alameda acceso cañada pasadizo carrera travesía "
    "rúa rua carrer barriada bulevar plazuela polígono colonia jirón diagonal transversal privada cerrada"
)
_STREET_LAST = "street st avenue ave road rd lane ln drive boulevard blvd court way square terrace apt suite"
STREET_FIRST, STREET_LAST = frozenset(_STREET_FIRST.split()), frozenset(_STREET_LAST.split())
# Surnames and given names that are far likelier to be a colour, a trade, a grade or a direction.
_USUAL_CATEGORIES = (
    "white black brown green gray grey blue rose violet amber gold golden silver diamond ruby pearl "
    "blanco blanca rojo negro pardo rubio moreno rosa violeta dorado baker cook farmer carpenter mason "
    "barber butler porter hunter fisher gardner small little long short young good best rich strong low "
    "alto bajo bueno malo grande north south east west winter summer spring autumn park hill lake house"
)
_NAMES_FROM = ("en", "en_US", "es_ES", "es_MX", "es_CO", "es_AR")


def plain(word: str) -> str:
    """In lower case and without accents, as names are often typed."""
    if word.isascii():
        return word.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", word.lower()) if not unicodedata.combining(c))


@cached_on_disk("simplemma")
def _dictionary(language: str) -> Mapping[str, str]:
    from simplemma.strategies.dictionaries import StreamDictionaryFactory

    return StreamDictionaryFactory().get_dictionary(language)


def is_word(word: str, languages: tuple[str, ...] = LANGUAGES) -> bool:
    """The dictionaries keep a proper noun with its capital, so only common words are found."""
    word = word.lower()
    return word in ANY_STOP_WORD or any(word in _dictionary(language) for language in languages)


@cached_on_disk("faker")
def _names() -> tuple[frozenset[str], frozenset[str]]:
    # Faker keeps these lists from the national statistics offices, in order to make people up.
    people = [import_module(f"faker.providers.person.{locale}").Provider for locale in _NAMES_FROM]
    given = [name for each in people for name in (*each.first_names_female, *each.first_names_male)]
    surnames = [name for each in people for name in each.last_names]
    first, last = ({plain(word) for name in names for word in name.split()} for names in (given, surnames))
    return frozenset(first - ANY_STOP_WORD), frozenset(last - ANY_STOP_WORD)


def is_given_name(word: str) -> bool:
    return plain(word) in _names()[0]


def is_usual_category(word: str) -> bool:
    return word.lower() in _USUAL_CATEGORIES.split()


def is_name(word: str) -> bool:
    """A given name or a surname."""
    return any(plain(word) in names for names in _names())


@cached_on_disk("faker", "babel")
def _public_names() -> frozenset[str]:
    from babel import Locale
    from faker.providers import geo
    from faker.providers.address import en_US, es_ES, es_MX

    names = [*en_US.Provider.states, *es_ES.Provider.states, *es_ES.Provider.regions]
    names += [name for _, name in es_MX.Provider.states] + [place[2] for place in geo.Provider.land_coords]
    for locale in map(Locale, LANGUAGES):
        names += [*locale.territories.values(), *locale.languages.values()]
        for calendar in (locale.months, locale.days):
            names += [
                name for width in ("wide", "abbreviated") for name in calendar["format"][width].values()
            ]
    return frozenset(plain(name).replace("-", " ").rstrip(".") for name in names)


def is_public_name(phrase: str) -> bool:
    """That of a country, a region, a city, a language, a month or a day."""
    return plain(phrase).replace("-", " ") in _public_names()
