from tests.text.readings import check, readings


@readings("""
    0 | zero
    105 | one hundred five
    1,234,567 | one million two hundred thirty-four thousand five hundred sixty-seven
    in 100 000 homes | in one hundred thousand homes
    in 100\u202f500 homes | in one hundred thousand five hundred homes
    1,00,000 | one hundred thousand
    1,2,3 | one, two, three
    3.14 | three point one four
    .5 | point five
    -7 and −2.5 | minus seven and minus two point five
    007 | zero zero seven
    1.5e10 | one point five times ten to the power of ten
    10⁶ | ten to the power of six
    ٣ and ３ and ③ | three and three and three
    2.5m copies | two point five million copies
    10K followers | ten thousand followers
    a 10k race | a ten k race
""")
def test_cardinals_and_decimals_are_counted_out(written, spoken):
    check(written, spoken)


@readings("""
    1st, 22nd, 103rd | first, twenty-second, one hundred third
    the 1,000th time | the one thousandth time
    21ˢᵗ | twenty-first
    42d Street | forty-second Street
    the 49ers | the forty-niners
""")
def test_ordinals_follow_their_endings(written, spoken):
    check(written, spoken)


@readings("""
    3/4 | three quarters
    1½ hours | one and a half hours
    2 5/8 | two and five eighths
    1/2 a mile | half a mile
    3/4 cup | three quarters of a cup
    a 1/2-inch cube | a half-inch cube
    open 24/7 | open twenty-four seven
    rated 8/10 | rated eight out of ten
    120/80 mmHg | one hundred twenty over eighty millimeters of mercury
""")
def test_a_stroke_is_a_fraction_only_where_it_can_be_one(written, spoken):
    check(written, spoken)


@readings("""
    10-15 days | ten to fifteen days
    1939–45, pp. 3-4 | nineteen thirty-nine to forty-five, pages three to four
    pages 123-1245 | pages one hundred twenty-three to one thousand two hundred forty-five
    in 1990 - 5 years later | in nineteen ninety - five years later
    a 2-2 draw | a two-two draw
    COVID-19 | COVID-nineteen
    10 - 3 = 7 | ten minus three equals seven
    Boeing 737-800 | Boeing seven thirty-seven-eight hundred
""")
def test_a_dash_is_a_range_only_between_the_ends_of_one(written, spoken):
    check(written, spoken)


@readings("""
    $1 | one dollar
    $1.01 | one dollar and one cent
    $0.99 | ninety-nine cents
    £3.50 | three pounds and fifty pence
    £0.01 | one penny
    £1850 | one thousand eight hundred fifty pounds
    $1.5 million | one point five million dollars
    €5bn | five billion euros
    a $5 million deal | a five million dollar deal
    a 2-year, $30m deal | a two-year, thirty million dollar deal
    the £5 note | the five pound note
    the £5 left him | the five pounds left him
    $10-20 million | ten to twenty million dollars
    $5/hr | five dollars per hour
    -$5 or $-5 | minus five dollars or minus five dollars
    €2,50 | two euros and fifty cents
    5 USD | five US dollars
    50p | fifty pence
    £2 10s. 6d. a year | two pounds, ten shillings and six pence a year
    It loads in about 5s. | It loads in about five seconds.
    He had £1 and she 5s. | He had one pound and she five shillings.
    The timeout is 5s. | The timeout is five seconds.
    They flew 747s. | They flew seven forty-sevens.
""")
def test_money_is_said_after_its_amount(written, spoken):
    check(written, spoken)


@readings("""
    3.5% | three point five percent
    1 kg or 2kg | one kilogram or two kilograms
    3 million kg | three million kilograms
    60 mph | sixty miles per hour
    -5°C | minus five degrees Celsius
    Bake at 180C. | Bake at one hundred eighty degrees Celsius.
    seat 23C | seat twenty-three C
    50 m² | fifty square meters
    9.8 m/s² | nine point eight meters per second squared
    3 × 10^8 m/s | three times ten to the power of eight meters per second
    5 mg/kg/day | five milligrams per kilogram per day
    He is 5'10". | He is five feet ten inches.
    12st 4lb | twelve stone four pounds
    the 10 km race | the ten kilometer race
    35 mm film | thirty-five millimeter film
    1 pt cream | one pint cream
    1 in 5 | one in five
    51.5° N | fifty-one point five degrees north
    He ran 5 km. 20 watched. | He ran five kilometers. twenty watched.
    "I am 25" he said | "I am twenty-five" he said
""")
def test_units_agree_with_their_number(written, spoken):
    check(written, spoken)


@readings("""
    555-0147 | five five five, zero one four seven
    (212) 555-0147 | two one two, five five five, zero one four seven
    1-800-FLOWERS | one, eight hundred, FLOWERS
    +44 20 7946 0958 | plus four four, two zero, seven nine four six, zero nine five eight
    call 911 | call nine one one
    serial number X40417 | serial number X four zero four one seven
    Room 101 | Room one oh one
    rooms 210 to 225 | rooms two ten to two twenty-five
    1600 Pennsylvania Avenue | sixteen hundred Pennsylvania Avenue
    Salem, OR 97301 | Salem, OR nine seven three zero one
    the box 300 feet up | the box three hundred feet up
    v2.0.1 | v two point zero point one
    vitamin B12 | vitamin B twelve
    her 401(k) | her four oh one k
    a .22 rifle | a twenty-two rifle
""")
def test_a_number_that_names_something_is_not_counted(written, spoken):
    check(written, spoken)


@readings("""
    105 | one hundred and five
    3/4/2021 | the third of April twenty twenty-one
    won 2-0 | won two-nil
    3-4 days | three to four days
""")
def test_british_english_has_its_own_habits(written, spoken):
    check(written, spoken, "en-GB")
