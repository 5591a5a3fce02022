from tests.text.readings import check, readings


@readings("""
    in 1850 | in eighteen fifty
    1900, 1905, 2000 | nineteen hundred, nineteen oh five, two thousand
    2005 and 2024 | two thousand five and twenty twenty-four
    By 2050 emissions fall | By twenty fifty emissions fall
    476 AD | four seventy-six AD
    class of '99 | class of ninety-nine
    1850 soldiers | one thousand eight hundred fifty soldiers
    He had 1984 marbles | He had one thousand nine hundred eighty-four marbles
    the 1984 elections | the nineteen eighty-four elections
    a total of 1912 | a total of one thousand nine hundred twelve
    in 1844 to 7 years | in eighteen forty-four to seven years
""")
def test_four_digits_are_a_year_unless_they_count(written, spoken):
    check(written, spoken)


@readings("""
    the 1960s | the nineteen sixties
    the '60s or 60's | the sixties or sixties
    the 1800s | the eighteen hundreds
    in her 30s | in her thirties
    in his late 40s. | in his late forties.
    the under-18s | the under-eighteens
    it took 30s | it took thirty seconds
    1,000s of fans | thousands of fans
""")
def test_decades_are_plural(written, spoken):
    check(written, spoken)


@readings("""
    March 3, 2020 | March third, twenty twenty
    3 March 2020 | the third of March twenty twenty
    on the 4th of July | on the fourth of July
    Sept. 5-7 | September fifth to seventh
    Sat. 5 June | Saturday the fifth of June
    3/4/2021 | March fourth, twenty twenty-one
    31.12.1999 | the thirty-first of December nineteen ninety-nine
    2024-01-15T10:30:00Z | January fifteenth, twenty twenty-four at ten thirty UTC
    Jan-15-2020 | January fifteenth, twenty twenty
    april 9 1865 | april ninth eighteen sixty-five
    9 oct 1940 | the ninth of october nineteen forty
    on may 5 | on may fifth
    all 5 may go | all five may go
    NOV. 3 | November third
    due 12/25 | due December twenty-fifth
    In June 30 people died | In June thirty people died
""")
def test_the_day_of_a_date_is_an_ordinal(written, spoken):
    check(written, spoken)


@readings("""
    6:00 | six o'clock
    9:05 p.m. | nine oh five p.m.
    9am-5pm | nine a m to five p m
    23:59 | twenty-three fifty-nine
    We left at 10.30. | We left at ten thirty.
    0800 hours | oh eight hundred hours
    in 3:26.05 | in three twenty-six point zero five
    in 45:30 | in forty-five thirty
    1 Corinthians 13:4 | First Corinthians thirteen, four
    a 16:9 screen | a sixteen to nine screen
    a 1:10 scale | a one to ten scale
    1:50,000 | one to fifty thousand
""")
def test_a_colon_joins_a_time_a_verse_or_a_ratio(written, spoken):
    check(written, spoken)
