"""What CLDR leaves out of a language, as far as tables of words can say it."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Usage:
    """Tables in the form that `word_table` reads, and lists of words in lower case.

    A noun's forms are "one/other" or, in CLDR's plural categories, "one/few/many/other".
    """

    # Names that replace CLDR's, which are formal ("dollars des États-Unis") or missing.
    names: str = ""
    # The language's own abbreviations, to the keys of their units and currencies.
    symbols: str = ""
    # Symbols and names that are also ordinary words, such as Spanish "ha".
    other_words: str = ""
    # The gender of each key, name and hundredth ("RUB/100") that its spelling does not show.
    genders: str = ""
    # Numbers that have another form before a noun, which the spell-out rules lack.
    before_nouns: str = ""
    # The hundredth of each currency, and the word that joins it to the whole.
    cents: str = ""
    cents_link: str = ""
    # Words that multiply an amount, and the "of" between "million" and a noun.
    scales: str = ""
    of: str = ""
    # Other signs, with "-" for the dash of a range, ":" for a score, "^" for a power, "/" for "per"
    # and "x" for the "by" of a size. "==is" reads the sign "=" as "is".
    signs: str = ""
    # The word for the decimal mark, where the spell-out rules have none or a wrong one.
    point: str = ""
    # Words that show what the digits after them are: "14/11" a date, "9.30" a time, "3:10" a
    # score, "110" a phone number and "1850" a year. Those that may come between a phone word and
    # its number follow a semicolon.
    before_dates: str = ""
    before_times: str = ""
    near_scores: str = ""
    before_phones: str = ""
    before_years: str = ""
    # The words that may follow the digits of a time, and that its reading says itself.
    after_times: str = ""
    # The shortened eras that follow a year. A space may follow each of their full stops.
    eras: str = ""
    # The prepositions after which a number takes a case that the rules cannot give it.
    prepositions: str = ""
    # Whether 1850 is "eighteen hundred fifty" as a year.
    years_in_hundreds: bool = False
    # Whether 3.14 is "three point fourteen".
    decimals_in_pairs: bool = False
    # Whether words are written without spaces.
    is_unspaced: bool = False


_NORWEGIAN = Usage(
    names="USD=dollar; NOK=krone/kroner",
    signs="&=og",
    other_words="min ha mi",
    before_years="i siden år året",
    years_in_hundreds=True,
)
_WEST_SLAVIC = "bez do dla k ke ku kolem około okolo mezi medzi między nad o od po pod pred před"
_WEST_SLAVIC += " przed pri při przy s se so u v ve vo w we z ze zo na za"
_SOUTH_SLAVIC = "do iz k med na o ob od oko okoli po pred pri s sa u v z до из на од око са у"
_EAST_SLAVIC = "біля близько більше від до з із зі між о об перед при у в ў ад да каля пры пасля"

# The languages that have tables but no rules of their own.
USAGE = {
    "be": Usage(genders="JPY INR=feminine", prepositions=_EAST_SLAVIC),
    "bg": Usage(genders="EUR=neuter; GBP JPY INR=feminine", other_words="с г"),
    "bs": Usage(other_words="s mi", prepositions=_SOUTH_SLAVIC),
    "ca": Usage(
        names="USD=dòlar/dòlars", genders="GBP INR=feminine", signs="&=i", other_words="ha"
    ),
    "cs": Usage(
        names="EUR=euro/eura/eura/eur; CZK=koruna/koruny/koruny/korun",
        genders="CZK GBP INR h min s t=feminine; EUR %=neuter",
        signs="&=a",
        other_words="s v V mi",
        prepositions=_WEST_SLAVIC,
    ),
    "da": replace(_NORWEGIAN, names="USD=dollar; DKK=krone/kroner", other_words="min"),
    "el": Usage(genders="GBP INR=feminine; EUR USD JPY CHF % km cm mm kg km/h ml=neuter"),
    "hr": Usage(genders="GBP INR=feminine", other_words="s mi", prepositions=_SOUTH_SLAVIC),
    "hu": Usage(before_nouns="kettő=két", other_words="s ha mi"),
    "is": Usage(genders="ISK EUR INR=feminine; GBP JPY %=neuter"),
    "kk": Usage(point="үтір"),
    "kl": Usage(names="%=procenti; USD=dollar"),
    "ky": Usage(point="үтүр"),
    "lb": Usage(names="%=Prozent", before_nouns="eent=een"),
    "lrc": Usage(names="%=درصد; USD=دلار"),
    "mk": Usage(genders="EUR=neuter; GBP INR=feminine", other_words="г"),
    "mt": Usage(names="%=fil-mija; USD=dollaru/dollari"),
    "nb": _NORWEGIAN,
    "nn": _NORWEGIAN,
    "no": _NORWEGIAN,
    "pl": Usage(
        names="PLN=złoty/złote/złotych/złotego; USD=dolar/dolary/dolarów/dolara;"
        "gr=grosz/grosze/groszy/grosza",
        symbols="gr=gr",
        genders="EUR=neuter; INR h min s t=feminine",
        cents="PLN=grosz/grosze/groszy/grosza; EUR USD=cent/centy/centów/centa",
        scales="mln milion miliony milionów miliona=milion/miliony/milionów/miliona;"
        "mld miliard miliardy miliardów miliarda=miliard/miliardy/miliardów/miliarda;"
        "tys tysiąc tysiące tysięcy=tysiąc/tysiące/tysięcy/tysiąca",
        signs="&=i",
        other_words="w W mi",
        point="przecinek",
        prepositions=_WEST_SLAVIC,
    ),
    # The Quechua rules have the English word "comma".
    "qu": Usage(point=","),
    "ro": Usage(
        names="%=la sută",
        before_nouns="unu=un; una=o",
        genders="GBP INR=feminine; %=none",
        signs="&=și",
    ),
    "se": Usage(names="%=proseanta; USD=dollár"),
    "sk": Usage(
        names="EUR=euro/eurá/eura/eur",
        genders="GBP INR h min s t=feminine; EUR %=neuter",
        signs="&=a",
        other_words="s v V mi",
        prepositions=_WEST_SLAVIC,
    ),
    "sl": Usage(other_words="s v V h mi", prepositions=_SOUTH_SLAVIC),
    "sr": Usage(other_words="s с mi", prepositions=_SOUTH_SLAVIC),
    "su": Usage(names="%=persen"),
    "sv": Usage(
        names="USD=dollar; SEK=krona/kronor",
        genders="GBP kg=neuter",
        signs="&=och",
        other_words="min ha",
        before_years="i sedan år året",
        years_in_hundreds=True,
    ),
    "tr": Usage(
        names="USD=dolar; TRY=lira", cents="TRY=kuruş; USD EUR=sent", signs="&=ve", other_words="mi"
    ),
    "uk": Usage(genders="UAH JPY INR=feminine", signs="&=і; №=номер", prepositions=_EAST_SLAVIC),
    "vec": Usage(names="%=par sento"),
}
