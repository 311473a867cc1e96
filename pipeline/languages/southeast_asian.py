from pipeline.languages import Language

THAI, LAO, KHMER, BURMESE = (Language(code, has_full_stops=False) for code in ("th", "lo", "km", "my"))
