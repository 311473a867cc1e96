"""Signs that mean the same in every language."""

from __future__ import annotations

import re
from collections.abc import Iterable

from pipeline.languages.spoken.cldr import currency_codes


def table(entries: str) -> dict[str, str]:
    """Reads `written=spoken; also|written=spoken`."""
    pairs = (entry.strip().rpartition("=") for entry in entries.split(";") if entry.strip())
    return {written: spoken for ways, _, spoken in pairs for written in ways.split("|")}


def one_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(words, key=len, reverse=True))) or '(?!)'})"


UNITS = table("""
    %=concentr-percent; ‰=concentr-permille; °=angle-degree; °C|° C|ºC|º C|℃=temperature-celsius;
    °F|° F|ºF|℉=temperature-fahrenheit; nm=length-nanometer; µm|μm=length-micrometer;
    mm|㎜=length-millimeter; cm|㎝=length-centimeter; dm=length-decimeter; m=length-meter;
    km|Km|㎞=length-kilometer; ft=length-foot; cm²|cm2=area-square-centimeter; m²|m2|㎡=area-square-meter;
    km²|km2|㎢=area-square-kilometer; ha=area-hectare; cm³|cm3=volume-cubic-centimeter;
    m³|m3|㎥=volume-cubic-meter; km³|km3=volume-cubic-kilometer; ml|mL|㎖=volume-milliliter;
    cl=volume-centiliter; dl=volume-deciliter; l|L|ℓ=volume-liter; hl=volume-hectoliter;
    µg|μg=mass-microgram; mg|㎎=mass-milligram; g=mass-gram; kg|Kg|㎏=mass-kilogram; t=mass-tonne;
    lb|lbs=mass-pound; oz=mass-ounce; ns=duration-nanosecond; µs|μs=duration-microsecond;
    ms=duration-millisecond; s=duration-second; min=duration-minute; h=duration-hour; d=duration-day;
    km/h|kph=speed-kilometer-per-hour; m/s=speed-meter-per-second; mph=speed-mile-per-hour;
    Hz=frequency-hertz; kHz=frequency-kilohertz; MHz=frequency-megahertz; GHz=frequency-gigahertz;
    W=power-watt; kW=power-kilowatt; MW=power-megawatt; GW=power-gigawatt; kWh=energy-kilowatt-hour;
    kcal=energy-kilocalorie; kJ=energy-kilojoule; V=electric-volt; mA=electric-milliampere; Ω=electric-ohm;
    N=force-newton; Pa=pressure-pascal; hPa=pressure-hectopascal; kPa=pressure-kilopascal;
    MPa=pressure-megapascal; kB|KB=digital-kilobyte; MB=digital-megabyte; GB=digital-gigabyte;
    TB=digital-terabyte
""")

_ALSO_NAMES = "ALL AMD BND BOB BSD COP CRC CUP GEL MAD PHP SOS TOP TRY"
_ALSO_WORDS = "ars aud bam dop ern huf ils kes kgs mop mur nad nok pen ron sar sek ves yer zar"
_CODES = currency_codes() - set(_ALSO_NAMES.split())
CURRENCIES = (
    {code: code for code in _CODES}
    | {code.lower(): code for code in _CODES if code.lower() not in _ALSO_WORDS.split()}
    | table("""
        €=EUR; £|￡=GBP; ¥|￥=JPY; ₩|￦=KRW; ₽=RUB; ₹=INR; ₺=TRY; ₴=UAH; ₪=ILS; ₫=VND; ₱=PHP; ฿=THB; ₦=NGN;
        ₡=CRC; ₲=PYG; ₧=ESP; $|＄|US$|us$|U$S|$US=USD; R$|r$=BRL; HK$=HKD; NT$=TWD; A$|AU$=AUD; C$|CA$=CAD;
        NZ$=NZD; MX$|Mex$|mex$=MXN
    """)
)
