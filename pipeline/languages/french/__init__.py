from pipeline.languages import Language
from pipeline.languages.spoken import read_by

_NUMBER = (
    "une?|deux|trois|quatre?|cinqu?|six|sept|huit|neu[fv]|dix|(?:on|dou|trei|quator|quin|sei)ze?|vingts?|"
    "(?:tre|quara|cinqua|soixa|septa|nona)nte?|cents?"
)
_SAYS = (
    "(?:[dfr]|red|repr|répond|poursuiv|interromp|repart|gém|rug)(?:it|is|irent)|conclut|disai[st]|"
    "(?:demand|ajout|[eé]?cri|murmur|répliqu|répét|continu|soupir|souffl|chuchot|exclam|lanc|lanç|pens|song|"
    "déclar|observ|expliqu|hurl|grogn|balbuti|insist|avou|annonc|annonç|interroge?|ripost|assur|jur|implor)(?:a|ai|ait|e|èrent)"
)

FRENCH = Language(
    "fr",
    spoken_form=read_by(__name__),
    inner_tag=rf"(?:s['’]|se |lui |leur |me )?(?:(?:{_SAYS})(?![\w-])"
    rf"|(?:{_SAYS}|\w+a(?=-t))(?:-t)?-(?:ils?|elles?|on|je))"
    # Nobody speaks in the past historic, so with a subject after it, it is the narrator's. Not the future.
    r"|(?:s['’]|se |lui )?[a-zà-ÿ]{4,}(?<!r)a(?= (?:[A-ZÀ-Ý]|l['’]|(?:l[ae]|s[ao]n?|m[ao]n?|une?|cel\w+)\b))"
    r"|(?:a-t|ai)-(?:il|elle|je) (?:dit|demandé|répondu|ajouté|crié|murmuré)",
    tags_between_dashes=False,
    abbreviations="Dr|Pr|Me|Ste?|cf|chap|vol|av|bd",
    chapter_words="chapitre|chant|lettre",
    chapter_heading=r"(?:CHAPITRE|Chapitre) (?:[IVX]{1,6}|[0-9]{1,3})(?:er|ER|e|ème)(?:\.?|[.:\n] ?.+)",
    first_heading=r"chapitre [I1]er\b",
    part_words="partie|livre|tome|acte|époque",
    section_words="pr[ée]face|[ée]pilogue|avant-propos|postface|avertissement|remerciements|annexe|d[ée]dicace",
    number_words=_NUMBER,
    ordinal_words=f"premi(?:er|[èe]re)|seconde?|derni(?:er|[èe]re)|(?:{_NUMBER})i[èe]me",
    first_words="un|premi(?:er|[èe]re)",
    opening_pages="couverture|page de titre|d[ée]dicace|du même auteur",
    contents_titles="chapitres|sommaire|table(?: des (?:mati[èe]res|chapitres|illustrations))?",
    notes_titles=r"notes de (?:bas de page|fin|l['’]\w+)",
    credits_titles="notes? (?:de|sur la) transcription|au lecteur de ce livre électronique",
    licence_titles="mentions légales",
    note_words="note",
    rights_reserved="tous droits réservés",
    spoken_credits="vous venez d['’]écouter|lue? par",
    the_end="fin",
    before_a_name="Mmes?|Mlles?|Mgr",
    compounds=".+-(?:ils?|elles?|on|je|nous|vous|moi|mêmes?|être|là)",
    quotes=("«»",),
)
