from pipeline.languages import HAN_NUMBER, HAN_TITLE, Language
from pipeline.languages.spoken import read_by

JAPANESE = Language(
    "ja",
    spoken_form=read_by(__name__),
    gloss=r"(?:(?<=[\u3400-\u9fff々])[（(【〈][ぁ-ゖー]{1,4}"
    r"|(?<=[\u3400-\u9fff々]{2})[（(【〈](?:[ぁ-ゖー]{5,12}|[ァ-ヺー]{2,4}))[）)】〉]",
    chapter_heading=f"(?:第{HAN_NUMBER}[章回話夜幕]|{HAN_NUMBER}[章話]){HAN_TITLE}",
    part_heading=f"(?:第{HAN_NUMBER}[部巻編]|[上中下]巻|[前後]編){HAN_TITLE}|[上中下][ 　][^。、\\n]{{1,20}}",
    section_heading=f"(?:プロローグ|エピローグ|まえがき|あとがき|はじめに|おわりに|最終[章話]|幕間|番外編){HAN_TITLE}",
    minor_heading=f"[そ其]の{HAN_NUMBER}{HAN_TITLE}",
    first_heading=r"[そ其]の[一1１](?:$|\s)",
    opening_pages="表紙|扉",
    contents_titles="目 ?次|もくじ",
    notes_titles="[脚訳原後][注註]|[注註]釈",
    licence_titles="奥付",
    rights_reserved="無断(?:転載|複製|複写)",
    spoken_credits="朗読[：:は]|お聴き",
    the_end="おわり|[終完了]",
    after_a_quotation="と|って",
    quotes=("「」", "『』"),
)
