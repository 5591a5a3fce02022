"""What CLDR's names leave out: everyday words for money, cents, and agreement with the number."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    """Tables in the form that `word_table` reads.

    A noun's forms are "one/other" or, in CLDR's plural categories, "one/few/many/other".
    """

    # Names that replace CLDR's, which are formal ("dollars des États-Unis") or missing.
    names: str = ""
    # The gender of each name, scale and hundredth ("RUB/100") that is not masculine.
    genders: str = ""
    # Numbers that have another form before a noun, which the spell-out rules lack.
    before_nouns: str = ""
    # The hundredth of each currency, and the word that joins it to the whole.
    cents: str = ""
    cents_link: str = ""
    # Words that multiply an amount of money, and the "of" between "million" and a noun.
    scales: str = ""
    of: str = ""
    # Other signs, with "-" for the dash of a range, ":" for a score and "^" for a power.
    signs: str = ""
    equals: str = ""
    # Fractions that have a name, with "/" for their stroke.
    fractions: str = ""
    # The word for the decimal mark, where the spell-out rules have none or a wrong one.
    point: str = ""
    # Whether 1850 is "eighteen hundred fifty" as a year.
    years_in_hundreds: bool = False
    # Whether 3.14 is "three point fourteen".
    decimals_in_pairs: bool = False


_CHINESE = Usage(names="%=百分之{}; CNY={}元")
_NORWEGIAN = Usage(names="USD=dollar; NOK=krone/kroner", signs="&=og", years_in_hundreds=True)

USAGE = {
    "de": Usage(
        names="USD=Dollar; GBP=Pfund; JPY=Yen; CHF=Franken; °=Grad; m=Meter; g=Gramm; l=Liter;"
        "m^2=Quadratmeter; km^2=Quadratkilometer; m^3=Kubikmeter; ‰=Promille;"
        "kWh=Kilowattstunde/Kilowattstunden",
        genders="INR kWh Million Milliarde Billion=feminine",
        cents="EUR USD=Cent; GBP=Penny/Pence; CHF=Rappen",
        cents_link="und",
        scales="Mio Mio. Million Millionen=Million/Millionen; Tsd. Tausend=Tausend;"
        "Mrd Mrd. Milliarde Milliarden=Milliarde/Milliarden; Billion Billionen=Billion/Billionen",
        signs="&=und; +=plus; -=bis; ^=hoch; §=Paragraf; ×=mal; :=zu; Nr.=Nummer",
        equals="gleich",
        fractions="1/3=ein Drittel; 2/3=zwei Drittel; 1/4=ein Viertel; 3/4=drei Viertel",
        years_in_hundreds=True,
    ),
    "fr": Usage(
        names="USD=dollar/dollars; GBP=livre/livres; JPY=yen/yens; CHF=franc/francs;"
        "°=degré/degrés; m=mètre/mètres; g=gramme/grammes; m^2=mètre carré/mètres carrés",
        genders="GBP INR=feminine",
        cents="EUR CHF=centime/centimes; USD=cent/cents; GBP=penny/pence",
        cents_link="et",
        scales="k=mille; M million millions=million/millions;"
        "Md Mds milliard milliards=milliard/milliards",
        of="de",
        signs="&=et; +=plus; -=à; ^=puissance; ×=fois; n° N° nº=numéro",
        equals="égale",
        fractions="1/3=un tiers; 2/3=deux tiers; 1/4=un quart; 3/4=trois quarts",
        decimals_in_pairs=True,
    ),
    "es": Usage(
        names="USD=dólar/dólares; GBP=libra/libras; JPY=yen/yenes; peso=peso/pesos;"
        "°=grado/grados; m=metro/metros; g=gramo/gramos; m^2=metro cuadrado/metros cuadrados",
        genders="GBP INR=feminine; %=none",
        cents="EUR CHF=céntimo/céntimos; USD peso=centavo/centavos; GBP=penique/peniques",
        cents_link="con",
        scales="M millón millones=millón/millones; billón billones=billón/billones",
        of="de",
        signs="&=y; +=más; -=a; ^=elevado a; ×=por; n.º nº Nº n° N°=número",
        equals="igual a",
        fractions="1/3=un tercio; 2/3=dos tercios; 1/4=un cuarto; 3/4=tres cuartos",
        decimals_in_pairs=True,
    ),
    "it": Usage(
        names="%=per cento; USD=dollaro/dollari; GBP=sterlina/sterline; JPY=yen; °=grado/gradi;"
        "m=metro/metri; g=grammo/grammi; m^2=metro quadrato/metri quadrati",
        genders="GBP INR=feminine; %=none",
        cents="EUR USD CHF=centesimo/centesimi",
        cents_link="e",
        scales="mln milione milioni=milione/milioni; mld miliardo miliardi=miliardo/miliardi",
        of="di",
        signs="&=e; +=più; ×=per; n° N°=numero",
        equals="uguale a",
        fractions="1/3=un terzo; 2/3=due terzi; 1/4=un quarto; 3/4=tre quarti",
        decimals_in_pairs=True,
    ),
    "pt": Usage(
        names="USD=dólar/dólares; EUR=euro/euros; GBP=libra/libras; JPY=iene/ienes; BRL=real/reais;"
        "°=grau/graus; m=metro/metros; g=grama/gramas; m^2=metro quadrado/metros quadrados",
        genders="GBP INR=feminine",
        cents="EUR=cêntimo/cêntimos; USD BRL=centavo/centavos",
        cents_link="e",
        scales="mi milhão milhões=milhão/milhões; bi bilhão bilhões=bilhão/bilhões; mil=mil",
        of="de",
        signs="&=e; +=mais; -=a; ×=vezes; n.º nº Nº n° N°=número",
        equals="igual a",
        fractions="1/3=um terço; 2/3=dois terços; 1/4=um quarto; 3/4=três quartos",
        decimals_in_pairs=True,
    ),
    "nl": Usage(
        names="USD=dollar; GBP=pond; JPY=yen; °=graad/graden; m=meter; g=gram; m^2=vierkante meter",
        cents="EUR USD=cent; GBP=penny/pence",
        cents_link="en",
        scales="mln miljoen=miljoen; mld miljard=miljard",
        signs="&=en; +=plus; -=tot; ^=tot de macht; ×=keer; nr.=nummer",
        equals="is",
        fractions="1/3=een derde; 2/3=twee derde; 1/4=een kwart; 3/4=drie kwart",
        decimals_in_pairs=True,
        years_in_hundreds=True,
    ),
    "be": Usage(genders="JPY INR=feminine"),
    "bg": Usage(genders="EUR=neuter; GBP JPY INR=feminine"),
    "ca": Usage(names="USD=dòlar/dòlars", genders="GBP INR=feminine", signs="&=i"),
    "cs": Usage(
        names="EUR=euro/eura/eura/eur; CZK=koruna/koruny/koruny/korun",
        genders="CZK GBP INR=feminine; EUR %=neuter",
        signs="&=a",
    ),
    "da": Usage(names="USD=dollar; DKK=krone/kroner", signs="&=og", years_in_hundreds=True),
    "el": Usage(genders="GBP INR=feminine; EUR USD JPY CHF % km cm mm kg km/h ml=neuter"),
    "hr": Usage(genders="GBP INR=feminine"),
    "hu": Usage(before_nouns="kettő=két"),
    "is": Usage(genders="ISK EUR INR=feminine; GBP JPY %=neuter"),
    "ja": Usage(names="%={}パーセント; JPY={}円; USD={}ドル", point="点"),
    "kk": Usage(point="үтір"),
    "kl": Usage(names="%=procenti; USD=dollar"),
    "ko": Usage(names="%=퍼센트; KRW=원; USD=달러", signs="−=마이너스"),
    "ky": Usage(point="үтүр"),
    "lb": Usage(names="%=Prozent", before_nouns="eent=een"),
    "lrc": Usage(names="%=درصد; USD=دلار"),
    "mk": Usage(genders="EUR=neuter; GBP INR=feminine"),
    "mt": Usage(names="%=fil-mija; USD=dollaru/dollari"),
    "nb": _NORWEGIAN,
    "nn": _NORWEGIAN,
    "no": _NORWEGIAN,
    "pl": Usage(
        names="PLN=złoty/złote/złotych/złotego; USD=dolar/dolary/dolarów/dolara",
        genders="EUR=neuter; INR=feminine",
        cents="PLN=grosz/grosze/groszy/grosza; EUR USD=cent/centy/centów/centa",
        scales="mln milion miliony milionów miliona=milion/miliony/milionów/miliona;"
        "mld miliard miliardy miliardów miliarda=miliard/miliardy/miliardów/miliarda;"
        "tys. tysiąc tysiące tysięcy=tysiąc/tysiące/tysięcy/tysiąca",
        signs="&=i",
        point="przecinek",
    ),
    # The Quechua rules have the English word "comma".
    "qu": Usage(point=","),
    "ro": Usage(
        names="%=la sută",
        before_nouns="unu=un; una=o",
        genders="GBP INR=feminine; %=none",
        signs="&=și",
    ),
    "ru": Usage(
        names="RUB=рубль/рубля/рублей/рубля; USD=доллар/доллара/долларов/доллара",
        genders="JPY INR RUB/100 тысяча=feminine",
        cents="RUB=копейка/копейки/копеек/копейки; EUR USD=цент/цента/центов/цента",
        scales="млн миллион миллиона миллионов=миллион/миллиона/миллионов/миллиона;"
        "млрд миллиард миллиарда миллиардов=миллиард/миллиарда/миллиардов/миллиарда;"
        "тыс. тысяча тысячи тысяч=тысяча/тысячи/тысяч/тысячи",
        signs="&=и; №=номер",
        point="запятая",
    ),
    "se": Usage(names="%=proseanta; USD=dollár"),
    "sk": Usage(
        names="EUR=euro/eurá/eura/eur", genders="GBP INR=feminine; EUR %=neuter", signs="&=a"
    ),
    "su": Usage(names="%=persen"),
    "sv": Usage(
        names="USD=dollar; SEK=krona/kronor",
        genders="GBP kg=neuter",
        signs="&=och",
        years_in_hundreds=True,
    ),
    "tr": Usage(names="USD=dolar; TRY=lira", cents="TRY=kuruş; USD EUR=sent", signs="&=ve"),
    "uk": Usage(genders="UAH JPY INR=feminine", signs="&=і; №=номер"),
    "vec": Usage(names="%=par sento"),
    "vi": Usage(names="%=phần trăm; VND=đồng"),
    "yue": _CHINESE,
    "zh": _CHINESE,
}

# Ways to write a currency that CLDR's signs lack.
OTHER_SIGNS = {
    "€": "EUR", "$": "USD", "US$": "USD", "TL": "TRY", "руб": "RUB", "грн": "UAH",
    "₴": "UAH", "lei": "RON",
}  # fmt: skip
CYRILLIC_UNITS = {"км": "km", "км/ч": "km/h", "см": "cm", "мм": "mm", "кг": "kg", "мл": "ml"}
# Where "$" is a peso.
PESO_REGIONS = frozenset({"AR", "CL", "CO", "CU", "DO", "MX", "UY"})
