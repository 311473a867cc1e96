from pipeline.languages import Language

SPANISH = Language(
    "es",
    chapter_words="cap[ií]tulo",
    part_words="parte|libro",
    section_words="pr[oó]logo?|ep[ií]logo?",
    number_words="primero|uno",
    contents_titles="[ií]ndice",
)
