"""English: which rule goes before which."""

from ttsdata.text.draft import Draft
from ttsdata.text.english import abbreviations, amounts, codes, dates, numerals, signs
from ttsdata.text.english.number_words import EnglishNumbers
from ttsdata.text.scanner import Scanner

_SCANNER = Scanner(
    [
        dates.numeric_date,
        dates.timestamp,
        dates.numbered_book,
        dates.verse,
        dates.ratio,
        dates.clock_time,
        dates.race_time,
        dates.military_time,
        codes.lettered_phone_number,
        codes.phone_number,
        codes.hyphenated_digits,
        codes.dotted_digits,
        codes.calibre,
        codes.savings_plan,
        amounts.continental,
        amounts.debt,
        amounts.sterling,
        amounts.sign_first,
        amounts.shillings_and_pence,
        amounts.lone_shillings,
        amounts.sign_last,
        dates.quarter,
        dates.day_before_month,
        numerals.ordinal,
        numerals.old_ordinal,
        dates.decade,
        numerals.nickname,
        numerals.short_year,
        codes.digits_after_letter,
        numerals.scientific,
        amounts.feet_and_inches,
        amounts.blood_pressure,
        amounts.scaled_measure,
        numerals.scaled,
        amounts.measure,
        dates.date_without_year,
        numerals.rating,
        numerals.fraction,
        dates.day_after_month,
        signs.score,
        codes.labelled_number,
        codes.house_number,
        dates.year,
        dates.early_year,
        numerals.number,
        signs.between_numbers,
        signs.before_number,
        signs.exponent,
        signs.rate,
        signs.hash_sign,
        amounts.lone_sign,
        signs.sign,
    ]
)


def rewrite(draft: Draft, say: EnglishNumbers, *, spell_out: bool) -> None:
    """Apply the rules once. With `spell_out`, words such as "Mr." and "VIII" stay."""
    if not spell_out:
        abbreviations.expand_addresses(draft)
    abbreviations.expand_labels(draft)
    _SCANNER.rewrite(draft, say)
    if not spell_out:
        abbreviations.expand_roman_numerals(draft, say)
        abbreviations.expand_abbreviations(draft)
