from pipeline.languages import HAN_NUMBER, HAN_TITLE, Language
from pipeline.languages.spoken import read_by

_NTH = rf"(?:正文\s+)?第\s?{HAN_NUMBER}\s?"
# A title may touch its label, but then has none of a sentence's marks, and makes no word with it: 回合.
_TITLE = rf"(?:{HAN_TITLE}|(?![合中里裡的是说說我你他她课課程队隊门門ぁ-ゖ])[\w ]{{1,24}})"

CHINESE = Language(
    "zh",
    spoken_form=read_by(__name__),
    gloss=r"(?<=[\u3400-\u9fff])[（(](?=[a-z ]*[āáǎàēéěèīíǐìōóǒòūúǔùǖǘǚǜ])[a-zà-ǜ ]{1,30}[）)]",
    chapter_heading=rf"【{_NTH}[章回][^。】]{{0,30}}】[^。]{{0,30}}|"
    rf"{_NTH}(?:章{_TITLE}|[回话話集](?:{HAN_TITLE}|(?!合)\w{{5,12}} \w{{5,12}}))",
    part_heading=f"{_NTH}(?:卷{_TITLE}|(?:部分?|篇){HAN_TITLE})|(?:卷之?{HAN_NUMBER}|[上中下][卷部]){HAN_TITLE}",
    section_heading="(?:楔子|引子|序[章言幕]?|自序|前言|尾[声聲]|[终終]章|[后後][记記]|附[录錄]|大[结結]局|"
    f"番外篇?(?:之?{HAN_NUMBER})?){HAN_TITLE}",
    minor_heading=f"{_NTH}[节節]{HAN_TITLE}",
    first_heading=r"【?(?:第\s?)?0*[一1１壹]\s?(?:$|[章回话話節节])",
    opening_pages="封面|扉[页頁]|(?:内容|內容)?[简簡]介",
    contents_titles="目 ?[录錄]",
    notes_titles="[注註][释釋解]?|[脚腳尾][注註]",
    index_titles="索引",
    licence_titles="版[权權](?:信息|[页頁]|[声聲]明)",
    rights_reserved="版[权權]所有",
    spoken_credits="播[讲講]|演播|收[听聽]",
    the_end="全[书書文]完",
)
