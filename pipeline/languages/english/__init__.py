"""English as a reader says it."""

from __future__ import annotations

from pipeline.languages import Language
from pipeline.languages.english.abbreviations import say_abbreviations
from pipeline.languages.english.capitals import soften_capitals
from pipeline.languages.english.characters import plain_characters
from pipeline.languages.english.dates import say_ranges_of_names
from pipeline.languages.english.numerals import say_numerals
from pipeline.languages.english.postal import say_states
from pipeline.languages.english.quantities import say_quantities
from pipeline.languages.english.web import say_web_addresses

_SAID = (
    "said|asked|answered|replied|cried|shouted|whispered|called|exclaimed|demanded|muttered|murmured|"
    "inquired|added|repeated|continued|yelled|screamed|snapped|thought|wondered|returned|interrupted"
)


def spoken_english(text: str, *, heading: bool = False) -> str:
    """Writes out numbers, abbreviations and numerals. In a heading, a leading `I` is a number."""
    text = say_numerals(say_web_addresses(plain_characters(text)), heading=heading)
    text = say_states(say_quantities(say_ranges_of_names(text)))
    return soften_capitals(say_abbreviations(text))


ENGLISH = Language(
    "en",
    spoken_form=spoken_english,
    dash_opens_speech=False,
    joins_initials=False,
    speech_tag=rf"(?:(?:Mrs?|Dr|St)\. )?(?:[A-Z][\w'’]* ){{1,3}}(?:{_SAID})\b(?! ?[,:] ?[\"“‘])",
    inner_tag=rf"(?:he|she|I|they|(?:Mrs?\.? )?[A-Z]\w+) (?:{_SAID})|(?:{_SAID}) (?:he|she|the|[A-Z]\w+)",
    chapter_words=r"chapter|chap\.|canto|stave|letter",
    part_words=r"part|book|volume|vol\.|act",
    section_words="preface|foreword|introduction|prologue|epilogue|afterword|conclusion|postscript|interlude|"
    "dedication|acknowledge?ments|appendix(?: [A-Z]{1,3})?|notes|footnotes|endnotes|index|glossary|"
    "(?:table of )?contents|(?:list of )?illustrations",
    number_words="one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|"
    "(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|"
    "hundred(?:th)?|last",
    ordinal_words="first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|eleventh|twelfth|"
    "(?:thir|four|fif|six|seven|eigh|nine)teenth|(?:twen|thir|for|fif|six|seven|eigh|nine)tieth",
    first_words="one|first",
    chapter_heading=r"(?i:chapter)(?:[._]?[0-9]{1,4}(?:[ :][^\n]{0,60}[^\W_])?| [0-9]{1,4})",
    first_heading=r"chapter[._]?0*1\b",
    opening_pages="(?:front )?cover(?: page)?|(?:half[- ]?)?title(?: ?page)?|start|copyright.*|dedication|"
    "epigraph|frontispiece|(?:also|books) by.*|praise(?: for.*)?|(?:table of )?contents|maps?",
    contents_titles="(?:brief |table of )?contents|illustrations|chapters|"
    "list of (?:the )?(?:illustrations|plates|pictures|figures|tables|maps)",
    notes_titles=r"(?:foot[ -]?|end ?)?notes(?: (?:to|for) chapter \w+| on [\"“].{1,60})?|footnote",
    index_titles="index",
    credits_titles="(?:original )?transcriber['’]?s?['’]? notes?|"
    "typographical errors corrected(?: by the (?:e-?text )?transcriber| in text)?",
    licence_titles="about project gutenberg|copyright(?: page| notice)?|uncopyright",
    illustration_words="illustration",
    note_words="footnote|sidenote",
    rights_reserved="all rights reserved",
    spoken_credits="(?:narrated|performed|read for you) by|read by (?-i:[A-Z])|this has been|for listening|"
    "you(?: have|['’]ve) been listening|production copyright",
    the_end="the end|finis",
    before_a_name="Mrs?|Ms|MRS?|Messrs|Prof|Capt|Lieut|Sgt|Mt|(?<=[—–-])(?:Dr|St)",
    before_a_number="(?i:ch|chap|vols?|figs?|eq|op|pp?|ca?)|Cor|Gen|Matt|Rev|Rom|Ps|Art|[0-9]{1,2}s",
    compounds="(?:well|self|half|ill|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)-.+",
    after_an_open_hyphen="and|or",
    quotes=("“”", '""', "‘’", "''"),
)
