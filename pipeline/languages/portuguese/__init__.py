from pipeline.languages import Language
from pipeline.languages.spoken import read_by

PORTUGUESE = Language(
    "pt",
    spoken_form=read_by(__name__),
    inner_tag="disse|diz|(?:pergunt|grit|exclam|murmur|sussurr|replic|continu|acrescent|pens|torn)(?:ou|ei)|"
    "(?:retruc|indag|suspir|resmung|observ|explic|coment|declar|berr|brad)ou|insistiu|interrompeu|"
    "respond(?:eu|i)|(?:repet|acud|conclu)iu?",
    abbreviations="(?i:sra?|srta|dra?|profa?|exm[oa]|sta|sto|av|págs?|cap)",
    chapter_words="cap[ií]tulo",
    part_words="parte|livro|ato",
    section_words="pref[aá]cio|posf[aá]cio|introdução|ap[eê]ndice|agradecimentos|dedicatória",
    number_words="uma?|dois|duas|tr[eê]s|quatro|(?:dez[ea]s?)?(?:cinco|seis|sete|nove)|(?:dez)?oito|dez|cem|cento|"
    "(?:on|do|tre|cator|quator|quin)ze|vinte|(?:tri|quare|cinq[uü]e|sesse|sete|oite|nove)nta",
    ordinal_words="(?:primeir|segund|terceir|quart|quint|sext|s[eé]tim|oitav|non|d[eé]cim|[uú]ltim)[oa]|"
    "(?:vi|tri|quadra|quinqua)g[eé]sim[oa]",
    first_words="um|primeir[oa]",
    opening_pages="capa|folha de rosto|dedicatória",
    contents_titles="[ií]ndice|sum[aá]rio",
    notes_titles="notas(?: de rodapé| de fim)?",
    index_titles="índice remissivo",
    credits_titles="notas? d[eo] transcri(?:tor|ção)",
    licence_titles="ficha (?:técnica|catalográfica)",
    illustration_words="ilustração|figura",
    rights_reserved="todos os direitos reservados",
    spoken_credits="você ouviu|lido por",
    the_end="fim",
    compounds=".+-lhes?",
)
