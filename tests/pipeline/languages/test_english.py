"""English numbers, one kind at a time. The readings are model-labelled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.books.spoken import SpokenForm

KINDS = {
    "telephones": """
        Ring (212) 555-0143 now. | Ring two one two, five five five, zero one four three now.
        +44 20 7946 0958 | plus four four, two zero, seven nine four six, zero nine five eight
        +1 (415)-555-2671 | plus one, four one five, five five five, two six seven one
        01632 960123 | zero one six three two, nine six zero one two three
        1-888-GET-FISH | one, eight eight eight, Get Fish
        078-05-1120 | zero seven eight, zero five, one one two zero
        Dial 911, ext. 204. | Dial nine one one, ext. two zero four.
        They called 300 men. | They called three hundred men.
        at 192.168.0.1 | at one nine two dot one six eight dot zero dot one
    """,
    "ranges": """
        500-1000 men | five hundred to one thousand men
        (987-1328) | (nine hundred and eighty-seven to thirteen twenty-eight)
        1905-06 | nineteen oh five to oh six
        the 2019/20 season | the twenty nineteen to twenty season
        open Mon-Fri, 24-7 | open Monday to Friday, twenty-four seven
        from Jan–Mar. Then not. | from January to March. Then not.
        5-10% | five to ten percent
        1200-1500 kg | one thousand two hundred to one thousand five hundred kilograms
        3-5-year-olds | three to five-year-olds
    """,
    "colons": """
        9:45PST | nine forty-five PST
        at 6:15am-7:00am | at six fifteen A M to seven A M
        Genesis 1:1 and Psalm 23:4 | Genesis one, one and Psalm twenty-three, four
        a scale of 1:25 or 1:50,000 | a scale of one to twenty-five or one to fifty thousand
        He ran 2:03:59. | He ran two hours three minutes and fifty-nine seconds.
        a lap of 45:07 | a lap of forty-five oh seven
        at 0600 hours | at oh six hundred hours
    """,
    "sums": """
        12 - 7 = 5 | twelve minus seven equals five
        3x4=12 | three times four equals twelve
        8 / 2 = 4 | eight divided by two equals four
        x-1=y | x minus one equals y
        2-5=-3 | two minus five equals minus three
        E=mc² | E equals mc squared
        2^10 and 10⁻³ | two to the power of ten and ten to the power of minus three
        6.02e23 | six point zero two times ten to the power of twenty-three
        in <5 cases | in less than five cases
    """,
    "money": """
        ₩500 or ₽20 or 3₺ | five hundred won or twenty rubles or three lira
        $4b, €2mn, £3 BN | four billion dollars, two million euros, three billion pounds
        $5m-$10m | five million to ten million dollars
        $2-3 million | two to three million dollars
        A$40 or CHF 12 | forty Australian dollars or twelve Swiss francs
        the $3 million house | the three million dollar house
        the $5 he owed | the five dollars he owed
        $9.5 or 50p or €3,20 | nine dollars and fifty cents or fifty pence or three euros and twenty cents
        $60k/yr | sixty thousand dollars per year
        a $10 T-shirt | a ten dollar T-shirt
    """,
    "Unicode": """
        Louis ⅩⅣ, Part Ⅲ | Louis the Fourteenth, Part three
        ① and ⑫ | (one) and (twelve)
        ４２ or ٤٢ | forty-two or forty-two
        ⅒ of 20℃ | one tenth of twenty degrees Celsius
        № 7 | Number seven
    """,
    "addresses": """
        221B Baker St. | two twenty-one B Baker Street.
        905 W 3rd Ave | nine oh five West third Avenue
        Salem, OR 97301 | Salem, Oregon nine seven three zero one
        Austin, Texas 78701-1234 | Austin, Texas seven eight seven zero one, one two three four
        London SW1A 2AA | London S W one A, two A A
        Ottawa K1A 0B1 | Ottawa K one A, zero B one
        Room 101 in Albany, NY | Room one oh one in Albany, New York
        Ann Ash, MD | Ann Ash, MD
        ann_b@mail.example.org | ann underscore b at mail dot example dot org
        see example.co.uk/map | see example dot co dot uk slash map
    """,
    "fractions": """
        9/4 and 2/3rds | nine over four and two thirds
        1/1000 | one thousandth
        120/80 | one hundred and twenty over eighty
        1/2 an hour | half an hour
        She scored 9/10. | She scored nine out of ten.
        in 6/8 time | in six eight time
        a 2½ lb trout | a two and a half pound trout
    """,
    "dates": """
        on 25/12/09 | on the twenty-fifth of December, oh nine
        the class of '07 | the class of oh seven
        Tue, 3 Mar '98 | Tuesday, the third of March ninety-eight
        14-Feb-03 | the fourteenth of February, oh three
        2021/7/4 | July fourth, twenty twenty-one
        due 4/30 | due April thirtieth
        june 6 or 7 may 1945 | June sixth or the seventh of May nineteen forty-five
        The 2nd may stay. | The second may stay.
    """,
    "units": """
        a 40m rope and a 5 kg sack | a forty meter rope and a five kilogram sack
        the 10 km to town | the ten kilometers to town
        a further 3 km brought us | a further three kilometers brought us
        a steep 2 km climb | a steep two kilometer climb
        45 m. long and 2⁄3 m. wide | forty-five m. long and two thirds m. wide
        It is 7 m. | It is seven meters.
        8m people and 12k cars | eight million people and twelve thousand cars
        a 5k run | a five k run
        3 cm³, 9 ft2, 2 sq km | three cubic centimeters, nine square feet, two square kilometers
        9.8 m/s² | nine point eight meters per second squared
        1000 kg/m3 | one thousand kilograms per cubic meter
        a 3x4 m room | a three by four meter room
        a 9V battery in flat 9V | a nine volt battery in flat nine V
        6 ft 2 in | six feet two inches
        1 in 5 | one in five
        1h 30m | one hour thirty minutes
    """,
    "signs": """
        C++ or C#, his/her choice | C plus plus or C sharp, his or her choice
        100s of B-52s and a .45 | hundreds of B-fifty-twos and a forty-five
        $20 bills | twenty dollar bills
        5 mg/kg/day | five milligrams per kilogram per day
        2 Kings 5:14 | Second Kings five, fourteen
        an A380 | an A three eighty
    """,
}
CASES = [
    pytest.param(*line.strip().split(" | "), id=f"{kind}-{index}")
    for kind, lines in KINDS.items()
    for index, line in enumerate(lines.strip().splitlines())
]


@pytest.mark.parametrize(("written", "said"), CASES)
def test_a_reading(written, said):
    assert SpokenForm().say(written, "en") == said


PIECES = [*"0123456789 .,:/-–$€₩%°½²^=x+()'Ⅳ①٣mk", "000", "th", " May ", "pm", "km", " St", " OH ", "Mon"]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=16))
def test_any_run_of_digits_and_signs_becomes_words(pieces):
    assert not any(map(str.isdecimal, SpokenForm().say("a " + "".join(pieces), "en")))


@pytest.mark.parametrize("piece", ["9", "1-", "1/", "1.", "1:", "1 ", "$1", "1,000", "x=", "Ⅿ", "a."])
def test_a_very_long_run_is_still_read(piece):
    assert not any(map(str.isdecimal, SpokenForm().say(piece * (5000 // len(piece)), "en")))
