"""The words for true and false. A spreadsheet saves a ticked box in its user's language."""

TRUE_WORDS = (
    *("true", "yes", "y", "1", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "sant", "sand"),
    *(
        "sann",
        "tosi",
        "prawda",
        "pravda",
        "igaz",
        "doğru",
        "adevărat",
        "истина",
        "істина",
        "αληθές",
        "αληθες",
    ),
    *("αληθεσ", "cert", "egiazkoa", "ja", "oui", "sí", "si", "sì", "sim", "да", "是", "真", "はい", "참"),
)
FALSE_WORDS = (
    *("false", "no", "n", "0", "falsch", "faux", "falso", "onwaar", "falskt", "falsk", "usann", "epätosi"),
    *("fałsz", "nepravda", "hamis", "yanlış", "yanliş", "fals", "ложь", "хибність", "ψευδές", "ψευδες"),
    *("ψευδεσ", "gezurra", "nein", "non", "não", "nee", "nej", "нет", "否", "假", "いいえ", "거짓", "0.0"),
)
