"""Compare libraries that tell a file's encoding: ``python -m experiments.text_encodings``.

It needs charset-normalizer. The files are invented tables of annotations, and one counts as right
if its text comes back exactly. docs/files.md has the result.
"""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator

from lfc_jax.io.sources.decoding import detect

HEADER = "item,worker,label\n"
# A language's Windows encoding, its workers and its classes.
WESTERN = [
    ("cp1252", "Zoë Hélène François Luc", "très_bien médiocre négatif neutre"),
    ("cp1252", "Jürgen Jörg Anna Käthe", "Vögel Bär Fuchs größer"),
    ("cp1252", "José María Iñaki Luis", "sí no quizás pájaro"),
    ("cp1252", "João Conceição Inês Rui", "não sim cão pássaro"),
    ("cp1252", "Åsa Björn Märta Nils", "räv björn älg hund"),
    ("cp1252", "Søren Bjørn Mette Åge", "ræv høne ørn hund"),
    ("cp1252", "Niccolò Giosuè Anna Ugo", "sì no città caffè"),
]
OTHER = [
    ("cp1250", "Łukasz Małgorzata Paweł Ewa", "żółw koń pies niedźwiedź"),
    ("cp1250", "Jiří Tomáš Zdeněk Eva", "kočka pes liška medvěd"),
    ("cp1251", "Иван Ольга Пётр Анна", "кот собака лиса медведь"),
    ("cp1251", "w1 w2 w3 w4", "кот пёс"),
    ("cp1251", "w1 w2 w3 w4", "да нет"),
    ("cp1251", "Олексій Ірина Євген Ганна", "кіт собака лисиця ведмідь"),
    ("cp1253", "Νίκος Μαρία Ελένη Γιώργος", "γάτα σκύλος αλεπού αρκούδα"),
    ("cp1254", "Ayşe Çağrı Gül İsmail", "köpek kuş ayı kedi"),
    ("cp1255", "דוד שרה משה רחל", "חתול כלב שועל דוב"),
    ("cp1256", "أحمد فاطمة علي مريم", "قطة كلب ثعلب دب"),
    ("cp1257", "Jānis Līga Mārtiņš Ilze", "kaķis suns lapsa lācis"),
    ("cp874", "สมชาย มาลี สมศรี วิชัย", "แมว สุนัข นก หมี"),
    ("cp932", "田中 佐藤 鈴木 高橋", "ねこ いぬ キツネ 熊"),
    ("gbk", "王伟 李娜 张敏 刘洋", "正面 负面 中性 无关"),
    ("big5", "王偉 李娜 張敏 劉洋", "正面 負面 中性 無關"),
    ("cp949", "김민수 이영희 박지훈 최수진", "고양이 강아지 여우 곰"),
]
ONE_ACCENT = "Zoë José Müller café naïve Søren João Björn François piñata £5 don’t 20°C €5 Renée"


def table(workers: str, classes: str, rows: int) -> str:
    draw, who, what = random.Random(0), workers.split(), classes.replace("_", "\xa0").split(" ")
    lines = (f"img{i // 4},{who[i % 4]},{draw.choice(what)}\n" for i in range(rows))
    return HEADER + "".join(lines).replace("\xa0", " ")


def files() -> Iterator[tuple[str, str, str]]:
    """The kind, the text and the encoding of each."""
    for group, languages in (("Windows-1252", WESTERN), ("other Windows encodings", OTHER)):
        for encoding, workers, classes in languages:
            for rows in (8, 200, 20_000):
                text = table(workers, classes, rows)
                yield group, text, encoding
                yield from (("UTF-8", text, one) for one in ("utf-8", "utf-8-sig"))
                yield from (("UTF-16", text, one) for one in ("utf-16", "utf-16-le", "utf-16-be"))
    for word in ONE_ACCENT.split():
        for rows, where in ((8, "in a small file"), (50_000, "after 50,000 rows")):
            text = table("ann bo cy di", "cat dog", rows) + f"last,{word},cat\n"
            yield f"one accent {where}, UTF-8", text, "utf-8"
            yield f"one accent {where}, Windows-1252", text, "cp1252"


def outcome(find: Callable[[bytes], str | None], text: str, encoding: str) -> str:
    data = text.encode(encoding)
    try:
        read = data.decode(find(data) or "ascii")
    except UnicodeError:
        return "refused"
    return "right" if read.removeprefix("\ufeff") == text else "wrong"


def main() -> None:
    import chardet
    import charset_normalizer

    libraries: dict[str, Callable[[bytes], str | None]] = {
        "chardet, as lfc calls it": detect,
        "chardet's defaults": lambda data: chardet.detect(data)["encoding"],
        "charset-normalizer": lambda data: charset_normalizer.detect(data)["encoding"],
    }
    large = table("ann bo cy di", "cat dog", 100_000) * 120 + "last,Zoë,cat\n"
    for name, find in libraries.items():
        print(name)
        counts: dict[str, Counter[str]] = {}
        for kind, text, encoding in files():
            counts.setdefault(kind, Counter())[outcome(find, text, encoding)] += 1
        for kind, found in counts.items():
            print(f"  {kind}: {dict(found)}")
        for encoding in ("utf-8", "cp1252"):
            data, start = large.encode(encoding), time.process_time()
            found, seconds = find(data), time.process_time() - start
            print(f"  {len(data) / 1e6:.0f} MB of {encoding}: {found}, in {seconds:.1f} s")


if __name__ == "__main__":
    main()
