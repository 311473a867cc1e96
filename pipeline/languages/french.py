from pipeline.languages import Language

FRENCH = Language(
    "fr",
    chapter_words="chapitre",
    part_words="partie|livre|tome",
    section_words="préface|épilogue",
    number_words="premier|première",
    first_words="premier",
    contents_titles="sommaire|table des matières",
    before_a_name="Mmes?|Mlles?|Mgr",
    quotes=("«»",),
)
