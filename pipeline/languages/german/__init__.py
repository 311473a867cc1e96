from pipeline.languages import Language
from pipeline.languages.spoken import read_by

_NUMBER = (
    "(?:(?:eins?|zw(?:ei|an|ölf)|drei|vier|fünf|sechs?|sieb(?:en)?|acht|neun|zehn|elf|hundert)"
    "(?:zig|ßig|ssig)?(?:und)?){1,4}"
)
OPENS_A_SENTENCE = (
    "Er|Sie|Es|Ich|Du|Wir|Ihr|Man|De[rnms]|Die|Das|Dies|Ein|Sein|Mein|Kein|Alle|Da|Dann|Danach|Doch|Aber|Und|"
    "Als|Am|An|Auf|Auch|Bei|I[mn]|Mit|Nach|Nun|Noch|Nur|So|Vor|Von|Was|Wer|Wie|Wenn|Zu|Jetzt|Hier|Dort|Nie|Nicht"
)

GERMAN = Language(
    "de",
    spoken_form=read_by(__name__),
    inner_tag="(?:sagt|fragt|antwortet|erwidert|flüstert|meint|murmelt|entgegnet|seufzt|brummt)e|rief|schrie",
    abbreviations="Dr|Hr|Hrn|Frl|St|Nr|Abs|Bd|Kap|bzw|ca|vgl|sog|geb|gest|evtl|ggf|inkl|Mio|Mrd|[a-z]",
    after_an_ordinal=rf"(?!(?:{OPENS_A_SENTENCE})(?:e[mnrs]?)?\b)\w",
    chapter_words="[kc]apitel|gesang|brief|abenteuer",
    part_words="teil|theil|buch|band|akt|aufzug",
    section_words="vorwort|vorrede|nachwort|prolog|epilog|einleitung|anhang|danksagung|widmung",
    number_words=_NUMBER,
    ordinal_words=f"(?:(?:hundert)?(?:erst|dritt|acht|letzt)|{_NUMBER}s?t)e[rs]?",
    first_words="eins|erste[rs]?",
    chapter_heading=r"(?:\w+(?:tes|TES)|(?:Das|DAS) \w+(?:te|TE)) (?:[KC]apitel|[KC]APITEL)\.?",
    first_heading="das erste kapitel",
    minor_heading=r"\w+(?:ter|TER) (?:Abschnitt|ABSCHNITT)\.?",
    opening_pages="titel(?:seite|blatt)?|widmung|impressum",
    contents_titles="inhalt(?:sverzeichnis|sübersicht)?",
    notes_titles="anmerkungen|fu(?:ß|ss)noten|endnoten",
    index_titles="(?:sach|personen|namen)?register",
    credits_titles="anmerkungen zur transkription",
    licence_titles="impressum",
    illustration_words="abbildung",
    note_words="fu(?:ß|ss)note",
    rights_reserved="alle rechte vorbehalten",
    spoken_credits="sie hörten|(?:gelesen|gesprochen) von",
    the_end="ende",
    after_an_open_hyphen="und|oder|bzw|sowie",
    quotes=("„“”", "»«", "‚‘", "›‹"),
)
