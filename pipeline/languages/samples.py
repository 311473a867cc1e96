"""A sentence in each language by which to hear a voice."""

# About eight seconds each. They are part of a design's name, so a change would remake users' voices.
SAMPLE_TEXTS = {
    "en": "The morning train left the valley a little late, and we watched the bright fields go by, "
    "talking quietly about the journey ahead.",
    "de": "Der Morgenzug verließ das Tal ein wenig zu spät, und wir sahen die hellen Felder vorbeiziehen "
    "und sprachen leise über die Reise.",
    "es": "El tren de la mañana salió del valle con algo de retraso, y vimos pasar los campos mientras "
    "hablábamos en voz baja del viaje.",
    "fr": "Le train du matin a quitté la vallée avec un peu de retard, et nous regardions passer les champs "
    "en parlant doucement du voyage.",
    "it": "Il treno del mattino lasciò la valle con un po' di ritardo, e noi guardavamo passare i campi "
    "parlando piano del viaggio.",
    "pt": "O trem da manhã saiu do vale um pouco atrasado, e ficamos vendo os campos passar enquanto "
    "falávamos baixinho sobre a viagem.",
    "ru": "Утренний поезд вышел из долины с небольшим опозданием, а мы смотрели на светлые поля "
    "и тихо говорили о предстоящей дороге.",
    "zh": "早晨的火车晚了一点才离开山谷，我们望着窗外明亮的田野，轻声聊着接下来的旅程。",
    "ja": "朝の列車は少し遅れて谷を出ました。"
    "私たちは明るい畑を眺めながら、これからの旅について静かに話しました。",
    "ko": "아침 기차는 조금 늦게 골짜기를 떠났고, "
    "우리는 밝은 들판을 바라보며 앞으로의 여행에 대해 조용히 이야기했습니다.",
}
