from pipeline.languages import Language

DUTCH = Language("nl", chapter_words="hoofdstuk")
