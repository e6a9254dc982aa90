"""Texts that tend to break offsets."""

from hypothesis import strategies as st

AWKWARD_TEXTS = (
    "",
    " \t\n",
    '("Ada"), Oslo...',
    "👩‍👩‍👧 Ada🎉Oslo 🇳🇴",
    "\ufeffA\u200bda\u00a0in\u2003Os\u00adlo\u3000\x00",
    "Ada [SEP] </s> <s> <pad> [CLS] Oslo",
    "我在北京大学。東京へ行く กรุงเทพมหานคร",
    "e\u0301cole \u0301 İstanbul ﬁn ½ ﷺ ™",
    "a\ud800b",
    "Ada's U.S.-made A&B o'clock a@b.c",
    "x" * 5000,
)

_FRAGMENTS = sorted({fragment for text in AWKWARD_TEXTS[:-1] for fragment in (*text, *text.split())})
any_text = st.lists(
    st.text(st.characters(exclude_categories=()), max_size=6) | st.sampled_from([*_FRAGMENTS, " ", " Ada ", " Oslo"]),
    max_size=25,
).map("".join)
