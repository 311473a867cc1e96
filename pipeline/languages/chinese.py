from pipeline.languages import HAN_NUMBER, Language

CHINESE = Language(
    "zh",
    chapter_heading=f"第{HAN_NUMBER}[章回话][^。]*",
    part_heading=f"第{HAN_NUMBER}[部卷][^。]*",
    first_heading="第?[一1１](?:$|[章回话])",
    contents_titles="目录|目錄",
)
