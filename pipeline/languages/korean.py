from pipeline.languages import Language

KOREAN = Language("ko", chapter_heading="제 ?[0-9]+ ?장[^。]*")
