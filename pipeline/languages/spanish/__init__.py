from pipeline.languages import Language
from pipeline.languages.spoken import read_by

SPANISH = Language(
    "es",
    spoken_form=read_by(__name__),
    inner_tag="(?:l?e |me )?(?:dij[oe]|dice|(?:pregunt|contest|grit|exclam|murmur|susurr|replic|pens)ó|"
    "(?:suspir|explic|continu|observ|agreg|coment)ó|(?:respond|añad|insist|interrump|repit)ió|repuso)",
    abbreviations="Sra?s?|Sres|Srta|Dra?|Dña|Sta|Sto|Lic|Ing|Avda|págs?|núm|cap|EE",
    chapter_words=r"cap[ií]tulo|cap\.|tratado",
    part_words="parte|libro|tomo|acto|jornada",
    section_words="pr[oó]logo|ep[ií]logo|prefacio|introducci[oó]n|ap[eé]ndice|agradecimientos|dedicatoria",
    number_words="(?:veinti|dieci)?(?:uno?|d[oó]s|tr[eé]s|cuatro|cinco|s[eé]is|siete|ocho|nueve)|diez|"
    "(?:on|do|tre|cator|quin)ce|veinte|(?:trei|cuare|cincue|sese|sete|oche|nove)nta|cien(?:to)?",
    ordinal_words="(?:d[eé]cimo|vig[eé]simo)?(?:primer|segund|tercer|cuart|quint|sext|s[eé]ptim|o?ctav|noven)[oa]?|"
    "(?:(?:un|duo)?d[eé]c|(?:vi|tri|cuadra|quincua)g[eé]s|[uú]lt)im[oa]",
    first_words="uno|primer[oa]?",
    opening_pages="portada|cubierta|dedicatoria|créditos",
    contents_titles="[ií]ndice(?: general)?|(?:tabla de )?contenidos?|sumario|capítulos",
    notes_titles=r"notas(?: al pie| finales| del \w+)?",
    credits_titles="notas? del? transcrip(?:tor|ción)",
    illustration_words="ilustración",
    note_words="nota",
    rights_reserved="todos los derechos reservados",
    spoken_credits="narrado por|leído por|has? escuchado",
    the_end="fin",
)
