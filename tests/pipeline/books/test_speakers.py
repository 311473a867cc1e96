"""The rules that find speakers. `scripts/evaluate_speakers.py` measures them on whole novels."""

import random
import re

import pytest

from pipeline.books.characters.records import Paragraph
from pipeline.books.characters.rules import find_speakers
from pipeline.books.dialogue import speech_spans
from pipeline.books.options import PlanOptions
from pipeline.books.plan import plan_book
from scripts import evaluate_speakers


def guesses(text):
    lines = [line.strip() for line in text.strip().split("\n")]
    return list(find_speakers([Paragraph(line, speech_spans(line, "en")) for line in lines]).values())


# Each quotation opens with its speaker in braces: with nobody, if it must stay doubtful.
CASES = {
    "tags of every shape": """
        {Ann}“Come in,” said Ann. {Ann}“It is cold.”
        {Tom}“Thank you,” Tom replied softly, {Tom}“I will.”
        Mrs. Lee put down her book and said, {Mrs. Lee}“Shut the door.”
        {Ann}“It is shut,” said Ann; and Tom added, {Tom}“And locked.”
        {Mrs. Lee}“Good,” was Mrs. Lee’s answer.""",
    "turns and pronouns": """
        Ann found Tom in the yard.
        {Ann}“Where were you?” she asked.
        {Tom}“At the mill,” he said.
        {Ann}“All night?”
        {Tom}“Most of it.”""",
    "a form of address brings in a third": """
        {Ann}“We are late,” said Ann.
        {Tom}“We are not,” said Tom.
        {Lucy}“The clock is wrong,” said Lucy.
        {Ann}“Are you sure, Lucy?” asked Ann.
        {Lucy}“Quite sure.”""",
    "an action stands for a tag": """
        {Maya}“We should go,” Maya said.
        Jake shook his head. {Jake}“Not yet.”
        {Maya}“When, then?”
        {Jake}“Soon,” Jake said.""",
    "a speech of several paragraphs": """
        {Ann}“Tell me,” said Ann.
        {Tom}“It began in May,” said Tom. {Tom}“We had no money.
        {Tom}“By June we had less.”""",
    "a narrator is named by the others": """
        {Tom}“Are you ready, Miss Grey?” asked Tom.
        {Miss Grey}“I am,” I said.
        {Tom}“Then come, Miss Grey.”
        {Miss Grey}“Where to?” I asked.
        {Tom}“To the mill, Miss Grey,” said Tom.""",
    "a wife has her husband's name": """
        {Mrs. Lee}“My dear Mr. Lee,” said his lady, {Mrs. Lee}“have you heard?”
        {Mr. Lee}“I have not,” said he.
        {Mrs. Lee}“The mill is sold!” cried his wife.
        {Mr. Lee}“So much the better, Mrs. Lee.”""",
    "one who has no name": """
        {The Mariner}“A fine day,” said the mariner.
        {Tom}“It is,” said Tom.
        {The Mariner}“It will not last,” said the old mariner.""",
    "nothing shows who speaks": """
        Ann, Tom and Lucy sat in the dark, and Ann and Tom and Lucy were afraid.
        {}“What was that?”""",
}


@pytest.mark.parametrize("case", CASES)
def test_speakers(case):
    found = guesses(re.sub(r"\{.*?\}", "", CASES[case]))
    assert [who.name if is_sure else "" for who, is_sure in found] == re.findall(r"\{(.*?)\}", CASES[case])


def test_one_persons_names_are_merged_and_a_familys_are_not():
    text = """Miss Elizabeth Hale lived with Mr. Hale and Mrs. Hale.
        “Good morning, Lizzy,” said Mr. Hale.
        “Good morning,” said Elizabeth.
        “You are late, Lizzy,” said Mrs. Hale.
        “So I am,” said Miss Hale.
        “Poor Lizzy is always late,” said Hale."""
    father, daughter, mother, again, last = (guess.character for guess in guesses(text))
    assert again is daughter and last is father and {"Lizzy", "Miss Hale"} < set(daughter.names)
    assert [one.gender for one in (father, daughter, mother)] == ["male", "female", "female"]
    assert mother is not daughter


def test_any_jumble_of_words_gives_a_guess_for_each_quotation():
    words = (
        "“ ” “Yes,” “No.” said Ann Mr. Mrs. Lee the he I , . ; : — who and was ’s by de J. Sir voice on \n"
    )
    for seed in range(300):
        text = " ".join(random.Random(seed).choices(words.split(" "), k=40))
        assert len(guesses(text)) == sum(len(speech_spans(line.strip(), "en")) for line in text.split("\n"))


def test_a_labelled_novel(shared):
    novel = next(one for one in evaluate_speakers.novels(shared / "inputs/quotations") if one.name == "alice")
    plan = plan_book(novel.text, PlanOptions(characters=True))
    counts = evaluate_speakers.score(novel, evaluate_speakers.answers(novel, plan.table), plan.characters)
    assert counts["all right"] > 0.93 * counts["all named"] > 0.8 * counts["all"]
