from pipeline.languages import Language

RUSSIAN = Language(
    "ru", chapter_words="глава", part_words="часть|книга", contents_titles="содержание|оглавление"
)
