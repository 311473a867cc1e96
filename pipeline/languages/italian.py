from pipeline.languages import Language

ITALIAN = Language(
    "it",
    chapter_words="capitolo",
    part_words="parte|libro",
    section_words="prologo|epilogo",
    number_words="primo|uno",
    contents_titles="indice",
)
