"""Dates as historians write them, as the first and last day that they may mean."""

import calendar
import re
import unicodedata
from bisect import bisect
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

CIRCA_YEARS = 10  # either side of "c. 1450", as cataloguers commonly read it
OPEN_YEARS = 50  # how far "before 1450" and "after 1450" reach, so that neither matches every search
MAX_LENGTH = 200  # characters
SERIAL_ZERO = date(1899, 12, 30)  # spreadsheets keep a date as the days since this one
MAX_YEAR = 2100  # a larger number is more likely such a count
OUTLIER_YEARS = 100  # a year this far from every other date of its catalogue is doubted

# In English, French, German, Dutch, Italian, Spanish, Portuguese and Latin. A name may be cut short.
_MONTHS = (
    "january januarie januarius janvier jaenner janner gennaio enero janeiro jany janr",
    "february februarie februarius fevrier feber febbraio febrero fevereiro feby",
    "march mars marz maerz maart maert marzo marco martius martio marts mrt mrz",
    "april aprile aprilis avril abril",
    "may mai mei maggio mayo maius",
    "june juin juni giugno junio junho junius",
    "july juillet juli luglio julio julho julius",
    "august augusti augustus augusto aout aoust agosto augt",
    "september septembre septembris settembre septiembre setiembre setembro septr septbr sepr",
    "october octobre octobris ottobre octubre outubro octr octbr",
    "november novembre novembris noviembre novembro novr novbr",
    "december decembre decembris dicembre diciembre dezembro decr decbr",
)
_BEFORE = "before|pre|prior to|earlier than|until|till|by|ante|avant|vor|voor|bis|prima del|antes del?"
_AFTER = "after|post|later than|since|apres|depuis|nach|seit|na|dopo(?: il)?|despues del?|depois de"
# A word beside a date that leaves its meaning alone. Short words are mostly sigla and eras: MS 1407, 450 BC.
_REMARK = rf"(?!(?:{_BEFORE}|{_AFTER}|codex|folio|page|item|number|hijri|hegira|onwards?|later|earlier)\b)"
_REMARK += r"(?:[a-z]{4,}|of|in|on|de|du|en|le|the|van|von|vom)"
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx xxi".split()  # noqa: SIM905
_UNDATED = re.compile(
    r"[-. ]*|n\.? ?d\.?|s\.? ?[daf]\.?|o\.? ?[dj]\.?|n/?a|none|null|undated|unknown|no date|sans date"
)
_CIRCA = re.compile(r"(?<![a-z])(?:circa|ca|c|about|approx|around|vers|um|omstreeks|hacia|env)(?![a-z])\.?|~")
_CENTURY = re.compile(r"(?<![a-z])(?:century|centuries|cent|siecles?|jahrhunderts?|jh|saec|secolo|sec|siglo|eeuw)\b\.?")
_CENTURY_PARTS = (  # in years from its start
    (r"(first|1st) half|1\. ?halfte|premiere moitie", 0, 50),
    (r"(second|2nd) half|2\. ?halfte|(seconde|deuxieme) moitie", 50, 99),
    (r"(first|1st) quarter", 0, 25),
    (r"(second|2nd) quarter", 25, 50),
    (r"(third|3rd) quarter", 50, 75),
    (r"(fourth|4th|last) quarter", 75, 99),
    (r"\b(early|beginning|debut|anfang|in\.)", 0, 33),
    (r"\b(mid(dle)?|milieu|mitte|med\.)", 33, 66),
    (r"\b(late|end|fin|ende|ex\.)", 66, 99),
)
_NUMERIC = re.compile(r"(\d{1,2}) ?[./-] ?(\d{1,2}) ?[./-] ?(\d{4})")
_COUNT = re.compile(r"[1-9][0-9]{2,4}")
_WEEKDAY = re.compile(r"\b(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b\.?,?")


class DateRange(NamedTuple):
    first: date
    last: date


class DateColumn:
    """Reads each of a catalogue's dates in the light of the others."""

    def __init__(self, texts: Sequence[str] = (), *, is_workbook: bool = False) -> None:
        numbers = [(int(found[1]), int(found[2])) for text in set(texts) for found in _NUMERIC.finditer(text)]
        day_first, month_first = any(a > 12 >= b for a, b in numbers), any(b > 12 >= a for a, b in numbers)
        self._day_first = day_first if day_first != month_first else None
        self._is_workbook = is_workbook
        self._readings: dict[str, tuple[DateRange | None, str]] = {}
        counts = [int(text) for text in texts if _COUNT.fullmatch(text)]
        spans = [(text, days) for text in texts if not _COUNT.fullmatch(text) and (days := self._as_written(text)[0])]
        self._mostly_days = sum(days.first == days.last for _, days in spans) > len(counts)
        self._sure_years = sorted(
            {day.year for text, days in spans if not self._typed_year(text, days) for day in days}
        )
        self._years = sorted({*self._sure_years, *counts})

    def read(self, text: str) -> tuple[DateRange | None, str]:
        """The days, if they can be told, and what is wrong or doubtful.

        A spreadsheet saves 6 May 1901 as 492 from a cell that has lost its format, and turns a year that is typed into
        a cell formatted for dates, such as 1823, into 27 December 1904.
        """
        days, doubt = self._as_written(text)
        if _COUNT.fullmatch(text) and int(text) > 60:
            number, day = int(text), SERIAL_ZERO + timedelta(int(text))
            is_outlier = _distance(number, self._sure_years) > OUTLIER_YEARS >= _distance(day.year, self._sure_years)
            if not days or (self._mostly_days and is_outlier):
                doubt = f"“{text}” may be a spreadsheet's number for {day}. Write that, or “AD {text}” for a year"
                return days if 1000 <= number <= MAX_YEAR else None, doubt
        elif days and (year := self._typed_year(text, days)):
            is_nearer = _distance(year, self._years) < _distance(days.first.year, self._years)
            if is_nearer or not self._years or self._years[0] <= year <= self._years[-1]:
                doubt = f"“{text}” may be the year {year} in a date cell. Write “AD {year}” or “AD {text}”"
                return None if is_nearer else days, doubt
        return days, doubt

    def _as_written(self, text: str) -> tuple[DateRange | None, str]:
        if text not in self._readings:
            try:
                self._readings[text] = None if is_undated(text) else read_date(text, day_first=self._day_first), ""
            except ValueError as error:
                self._readings[text] = None, str(error)
        return self._readings[text]

    def _typed_year(self, text: str, days: DateRange) -> int | None:
        serial = (days.first - SERIAL_ZERO).days
        return serial if self._is_workbook and 500 <= serial <= MAX_YEAR and text == str(days.first) else None


def _distance(year: int, years: list[int]) -> int:
    at = bisect(years, year)
    return min((abs(year - other) for other in years[max(0, at - 1) : at + 1]), default=0)


def read_date(text: str, *, day_first: bool | None = None) -> DateRange:
    """The days that a date may mean. Raises `ValueError` with the cause. `day_first` settles 01/02/1823."""
    try:
        found = _among_remarks(_simplified(text), day_first) if len(text) <= MAX_LENGTH else None
    except _Ambiguous:
        raise ValueError(f"“{text}” may be day first or month first. Write it as year-month-day") from None
    except (ValueError, OverflowError):
        found = None
    if found is None or found.first > found.last:
        raise ValueError(
            f"“{text[:MAX_LENGTH]}” is not a date like 1823, c. 1450, 1790-1795, 12 March 1823 or 15th century"
        )
    return found


def is_undated(text: str) -> bool:
    return bool(_UNDATED.fullmatch(_simplified(text)))


class _Ambiguous(Exception):
    pass


def _simplified(text: str) -> str:
    text = "".join(
        c for c in unicodedata.normalize("NFKD", text[:MAX_LENGTH]) if not unicodedata.combining(c)
    ).casefold()
    text = re.sub(
        r"[\u2010-\u2015\u2212]", "-", re.sub(r"[\[\]()'’]|(?<![\d?-]\?)(?<!\b\d\d)(?<!\b\d\d\d)\?", "", text)
    )
    text = re.sub(r"[t ]+\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d:?\d\d)?", "", text)
    text = re.sub(r"\b(a\.? ?d|c\.e|ce|anno|dated|probably|between|from|inclusive)\b\.?", "", _WEEKDAY.sub("", text))
    text = re.sub(r"^([12])[,. ](\d{3})$|^(\d{3,4})[.,]0+$", r"\1\2\3", text.strip())  # a year saved as a number
    return " ".join(text.split()).strip(" ,;")


def _among_remarks(text: str, day_first: bool | None) -> DateRange | None:
    """As in "Decree of 12 March 1790" and "1823 (copy)": as few words as possible are passed over."""
    while not (found := _read(text, day_first)):
        shorter = re.sub(rf"^{_REMARK}\b[ ,:.]+", "", text, count=1)
        if shorter == text or (_month(text.split()[0]) and not re.search(r"\d$", text)):
            shorter = re.sub(rf"[ ,:]+{_REMARK}\.?$", "", text)
        if shorter == text:
            return None
        text = shorter
    return found


def _read(text: str, day_first: bool | None) -> DateRange | None:
    if found := _centuries(text):
        return found
    if limit := re.fullmatch(rf"(not? )?(?:({_BEFORE})|{_AFTER})\b[-.]? ?(.+)", text):
        bound = _read(limit[3], day_first)
        if bound is None:
            return None
        if bool(limit[1]) != bool(limit[2]):
            return DateRange(date(max(1, bound.first.year - OPEN_YEARS), 1, 1), bound.last)
        return DateRange(bound.first, date(bound.last.year + OPEN_YEARS, 12, 31))
    exact, circa = _CIRCA.subn("", text)
    exact = exact.strip(" .")
    if circa and re.fullmatch(r"\d{3,4}", exact):
        return _years(int(exact) - CIRCA_YEARS, int(exact) + CIRCA_YEARS)
    found = _single(exact, day_first) or _range(exact.rstrip("-"), day_first)
    if found is None and re.search(r"[;,|]", exact):  # a list: "1790, 1795"
        parts = [
            _read(part.strip(), day_first) for part in re.split(r"[;|]" if re.search("[;|]", exact) else ",", exact)
        ]
        if all(parts):
            return DateRange(min(part.first for part in parts if part), max(part.last for part in parts if part))
    return found


def _years(first: int, last: int) -> DateRange:
    return DateRange(date(first, 1, 1), date(last, 12, 31))


def _days(year: int, month: int, day: int = 0) -> DateRange | None:
    if not month and not day:
        return _years(year, year)
    if not 1 <= month <= 12 or day > (length := calendar.monthrange(year, month)[1]) + (month == 2 and year % 4 == 0):
        return None
    day = min(day, length)  # 29 February 1700 existed in the Julian calendar
    return DateRange(date(year, month, day or 1), date(year, month, day or length))


def _single(text: str, day_first: bool | None) -> DateRange | None:
    if re.fullmatch(r"\d{3}|[012]\d{3}", text):
        return _years(int(text), int(text))
    if found := re.fullmatch(r"(\d\d)(?:00s|[-xu?]{2})|(\d{3})(?:0s|[-xu?])", text):
        start = int(found[1]) * 100 if found[1] else int(found[2]) * 10
        return _years(start, start + (99 if found[1] else 9))
    if found := re.fullmatch(r"(\d{3,4})[-/.](\d\d?)[-/.](\d\d?)", text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        return _days(*map(int, found.groups()))
    if found := re.fullmatch(r"(\d{4})[-/.](0?\d|1[012])", text):
        # 1801-05 is May, as in ISO 8601; but 1701/2 is a year that began in March.
        if "/" not in text or int(found[2]) != (int(found[1]) + 1) % 10 ** len(found[2]):
            return _days(int(found[1]), int(found[2]))
        return None
    if found := re.fullmatch(r"(\d\d?)[/.-](\d{4})", text):
        return _days(int(found[2]), int(found[1]))
    if found := _NUMERIC.fullmatch(text):
        a, b, year = map(int, found.groups())
        if (
            a != b and max(a, b) <= 12 and day_first is None and "." not in text
        ):  # no one puts the month first with dots
            raise _Ambiguous
        return _days(year, a, b) if b > 12 or (a <= 12 and day_first is False) else _days(year, b, a)
    return _in_words(text)


def _in_words(text: str) -> DateRange | None:
    """A month by name or Roman numeral, a year, and perhaps a day, in any order."""
    if dual := re.fullmatch(r"(.*[a-z].*?)(\d{4})/\d\d?", text):  # 12 February 1701/2: the second year is ours
        text = f"{dual[1]}{int(dual[2]) + 1}"
    text = re.sub(r"(?<=\d)(st|nd|rd|th|er|o)\b|\b(of|de|del|the|le|den|am)\b", " ", text)
    words, numbers = re.findall(r"[a-z]+", text), re.findall(r"\d+", text)
    years, days = [int(n) for n in numbers if len(n) in (3, 4)], [int(n) for n in numbers if len(n) < 3]
    if len(words) != 1 or len(years) != 1 or len(days) > 1 or len(numbers) > 1 + len(days):
        return None
    if not days and words[0] in ("i", "v", "x", "spring", "summer", "autumn", "fall", "winter"):
        # "v. 1450" is "vers" more often than May
        return _years(years[0], years[0])
    month = _month(words[0])
    return _days(years[0], month, *days) if month else None


def _respelt(word: str) -> str:
    """One spelling for Julij, July and Iuli; Aprill and April; Oktober and October."""
    return re.sub(r"(.)\1", r"\1", word.translate(str.maketrans("jykz", "iicc")))


_MONTH_NUMBERS = {
    _respelt(name[:length]): number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if _respelt(name[:length]) not in ("iui", "iane")  # June or July; Jane
}


def _month(word: str) -> int | None:
    return _ROMAN.index(word) + 1 if word in _ROMAN[:12] else _MONTH_NUMBERS.get(_respelt(word))


def _range(text: str, day_first: bool | None) -> DateRange | None:
    for split in re.finditer(r" ?(?:-+|/|\.\.+|\b(?:to|and|or|bis|a|et|ou|until)\b|(?<=[\d ])x(?=[\d ])) ?", text):
        before, after = text[: split.start()], text[split.end() :]
        if re.fullmatch(r"\d{4}", before) and re.fullmatch(r"\d\d?", after):  # 1790-95, 1799/00
            year = int(before[: -len(after)] + after)
            after = str(year + 10 ** len(after) if year == int(before) + 1 - 10 ** len(after) else year)
        last = _single(after, day_first)
        if last is None:
            continue
        first = _single(before, day_first)
        if first is None and re.search(r"[a-z]", after):  # 12-15 March 1823, March-May 1823
            first = _days(last.first.year, last.first.month, int(before)) if before.isdigit() else None
            first = first or _in_words(f"{before} {last.first.year}")
        if first is not None:
            return DateRange(first.first, last.last)
    return None


def _centuries(text: str) -> DateRange | None:
    """The 15th century is taken as 1400 to 1499, as catalogues index it."""
    if re.search(r"\d{3}", text) or not (
        _CENTURY.search(text) or re.search(r"^s\. ?[ivx]+|\b(\d+th|[ivx]+e|\d+e) ?[cs]\b|^c ?\d\d(th)?$", text)
    ):
        return None
    start, end = 0, 99
    for pattern, first, last in _CENTURY_PARTS:
        text, found = re.subn(pattern, " ", text)
        if found:
            start, end = (first, last) if (start, end) == (0, 99) else (0, 99)
    named = re.findall(r"\b(?:c?(\d\d?)(?:st|nd|rd|th|e|eme)?|([ivx]+)(?:e|eme)?)\b", text)
    numbers = [int(arabic) if arabic else _ROMAN.index(roman) + 1 for arabic, roman in named]
    if not numbers or max(numbers) > 21 or numbers != sorted(numbers):
        return None
    if len(numbers) > 1:
        start, end = 0, 99
    return _years(max(1, (numbers[0] - 1) * 100 + start), (numbers[-1] - 1) * 100 + end)
