from pipeline.languages import Language

POLISH = Language("pl", chapter_words="rozdział")
