from pipeline.languages import Language

GERMAN = Language(
    "de",
    chapter_words="kapitel",
    part_words="teil|buch",
    section_words="vorwort|nachwort|prolog|epilog",
    number_words="eins",
    chapter_heading=r"\w+(?:tes|TES) (?:Kapitel|KAPITEL)\.?",
    contents_titles="inhalt(?:sverzeichnis)?",
    quotes=("„“”", "»«"),
)
