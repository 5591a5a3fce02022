"""English: which rule goes before which."""

from ttsdata.common.languages import Tag
from ttsdata.text.draft import Draft
from ttsdata.text.english import codes, dates, measures, money, numerals, signs, times
from ttsdata.text.english.abbreviations import expand_abbreviations, expand_addresses, expand_labels
from ttsdata.text.english.number_words import EnglishNumbers
from ttsdata.text.english.roman import expand_roman_numerals
from ttsdata.text.scanner import Scanner

_SCANNER = Scanner(
    [
        dates.numeric_date,
        times.timestamp,
        times.numbered_book,
        times.verse,
        times.ratio,
        times.clock_time,
        times.race_time,
        times.military_time,
        codes.lettered_phone_number,
        codes.phone_number,
        codes.hyphenated_digits,
        codes.dotted_digits,
        codes.calibre,
        codes.savings_plan,
        money.continental,
        money.debt,
        money.sterling,
        money.sign_first,
        money.shillings_and_pence,
        money.lone_shillings,
        money.sign_last,
        dates.quarter,
        dates.day_before_month,
        numerals.ordinal,
        numerals.old_ordinal,
        dates.decade,
        numerals.nickname,
        numerals.short_year,
        codes.digits_after_letter,
        numerals.scientific,
        measures.feet_and_inches,
        measures.blood_pressure,
        measures.scaled_measure,
        numerals.scaled,
        measures.measure,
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
        money.lone_sign,
        signs.sign,
    ]
)


class EnglishReader:
    def __init__(self, tag: Tag) -> None:
        self._numbers = EnglishNumbers(tag)

    def spell_out(self, draft: Draft) -> None:
        expand_labels(draft)
        _SCANNER.rewrite(draft, self._numbers)

    def read(self, draft: Draft) -> None:
        expand_addresses(draft)
        self.spell_out(draft)
        expand_roman_numerals(draft, self._numbers)
        expand_abbreviations(draft)
