from pipeline.languages import HAN_NUMBER, Language

JAPANESE = Language(
    "ja",
    chapter_heading=f"第{HAN_NUMBER}[章回話][^。]*",
    part_heading=f"第{HAN_NUMBER}[部巻編][^。]*",
    first_heading="第?[一1１](?:$|[章回話])",
    contents_titles="目次",
    after_a_quotation="と|って",
    quotes=("「」", "『』"),
)
