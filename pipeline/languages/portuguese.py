from pipeline.languages import Language

PORTUGUESE = Language(
    "pt",
    chapter_words="cap[ií]tulo",
    part_words="parte",
    section_words="prólogo|epílogo",
    contents_titles="índice",
)
