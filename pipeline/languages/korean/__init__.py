from pipeline.languages import HAN_TITLE, Language
from pipeline.languages.spoken import read_by

_NTH = "(?:제 ?(?:[0-9]{1,4}|[일이삼사오육칠팔구십백]{1,6})|[0-9]{1,4}) ?"
_COUNTED = "(?:첫|열|(?:열 ?)?(?:한|두|세|네|다섯|여섯|일곱|여덟|아홉))"
_TITLE = rf"{HAN_TITLE}(?<![다요][.!?])"

KOREAN = Language(
    "ko",
    spoken_form=read_by(__name__),
    gloss=r"(?<=[가-힣])\([\u3400-\u9fff\uf900-\ufaff ]{1,20}\)",
    chapter_heading=f"(?:{_NTH}[장화회]|{_COUNTED} ?번째 (?:장|이야기)){_TITLE}",
    part_heading=f"{_NTH}[부권편]{_TITLE}",
    section_heading=f"(?:프롤로그|에필로그|서문|서장|종장|머리말|맺음말|후기|외전|작가의 말){_TITLE}",
    first_heading="(?:제 ?[1일]|1) ?[장화회]|첫 ?번째 ",
    opening_pages="표지",
    contents_titles="목 ?차|차 ?례",
    notes_titles="[각미]주|주석",
    index_titles="찾아보기|색인",
    licence_titles="판권",
    rights_reserved="무단 ?(?:전재|복제)",
    spoken_credits="낭독|들어 ?주셔서",
    the_end="끝",
    after_a_quotation=r"(?:이?라|하)(?:고|며|면서|는)\s|고\s",
)
