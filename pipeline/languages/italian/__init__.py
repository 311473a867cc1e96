from pipeline.languages import Language
from pipeline.languages.spoken import read_by

_NUMBER = (
    "(?:cento)?(?:(?:vent|(?:tre|quara|cinqua|sessa|setta|otta|nova)nt)[ia]?)?"
    "(?:uno?|due?|tr[eé]|quattro?|cinque?|sei|sette?|otto?|nove?)|dieci|(?:un|do|tre|quattor|quin|se)dici?|"
    "dici(?:assett|ott|annov)[eo]?|(?:vent|cent|(?:tre|quara|cinqua|sessa|setta|otta|nova)nt)[iao]?"
)

ITALIAN = Language(
    "it",
    spoken_form=read_by(__name__),
    inner_tag="(?:gli |le |mi )?(?:diss[ei]|dice|chiese|rispose|(?:sog|ag)giunse|"
    "(?:domand|grid|esclam|mormor|replic|sussurr|sospir|url|borbott|balbett|continu|osserv|pens)ò|"
    "riprese|interruppe|ribatté|ripeté|fece|concluse)",
    abbreviations="(?i:sig|sigg|dott|prof|avv|ing|on|rag|mons|pag|cfr|cap)",
    chapter_words="capitolo|capo",
    part_words="parte|libro|atto|giornata",
    section_words="prefazione|introduzione|premessa|conclusione|appendice|ringraziamenti|dedica",
    number_words=_NUMBER,
    ordinal_words="(?:(?:decim|ventesim|trentesim)o)?(?:prim|second|terz|quart|quint|sest|settim|o?ttav|non)[oa]|"
    f"(?:decim|ultim|(?:{_NUMBER})esim)[oa]",
    first_words="uno|prim[oa]",
    opening_pages="copertina|frontespizio|dedica",
    contents_titles="indice(?: dei capitoli)?|sommario|capitoli",
    notes_titles="note(?: a piè di pagina| al testo)?",
    index_titles="indice (?:analitico|dei nomi)",
    credits_titles="not[ae] del trascrittore",
    illustration_words="illustrazione",
    rights_reserved="tutti i diritti (?:sono )?riservati",
    spoken_credits="avete ascoltato|(?:letto|narrato) da",
    the_end="fine",
)
