"""Common given names, and their short forms."""

from __future__ import annotations

from pipeline.books.characters.records import Gender
from pipeline.books.characters.words import gendered

GIVEN_NAMES = gendered(
    female="""Abigail Ada Adelaide Adele Agatha Agnes Alice Alison Amanda Amelia Amy Angela Ann Anna Anne
    Annie Ashley Audrey Augusta Barbara Beatrice Becky Bella Bertha Bess Bessie Beth Betsy Betty Blanche
    Brenda Bridget Carmen Carol Caroline Carrie Catherine Cathy Cecilia Charlotte Chloe Christine Clara
    Claire Constance Cynthia Daisy Daphne Deborah Diana Dolly Dora Doris Dorothea Dorothy Edith Edna
    Eileen Elaine Eleanor Elena Elinor Eliza Elizabeth Ella Ellen Elsie Emily Emma Erin Esther Ethel Eva
    Eve Fanny Fatima Flora Florence Frances Georgiana Gertrude Gladys Grace Gwen Hannah Harriet Hazel
    Heather Helen Henrietta Hester Hetty Hilda Holly Ingrid Irene Iris Isabel Isabella Jane Janet Jennifer
    Jenny Jessica Jessie Jill Joan Josephine Joyce Judith Judy Julia Julie Juliet Karen Kate Katharine
    Katherine Kathleen Katie Kitty Laura Lauren Lena Lilian Lily Linda Lisa Liz Lizzie Lizzy Louisa Louise
    Lucy Lydia Mabel Madge Maggie Margaret Maria Marian Marianne Marie Marjorie Martha Mary Matilda Maud
    May Maya Meg Megan Mia Michelle Mildred Millie Milly Miriam Molly Nancy Naomi Nell Nellie Nicole Nina
    Nora Olive Olivia Pamela Patricia Patty Peggy Penelope Phoebe Polly Priya Rachel Rebecca Rosa Rosamond
    Rose Ruby Ruth Sally Samantha Sara Sarah Sharon Sophia Sophie Sophy Stella Sue Susan Sybil Sylvia
    Teresa Tess Ursula Vera Victoria Violet Virginia Wendy Winifred Zoe""",
    male="""Aaron Abraham Adam Ahmed Alan Albert Alexander Alfred Ali Andrew Andy Anthony Antonio
    Archibald Arnold Arthur Augustus Basil Ben Benjamin Bernard Bert Bertie Bill Billy Bob Bobby Brian
    Bruce Caleb Carl Carlos Cecil Charles Charley Charlie Christopher Colin Dan Daniel Dave David Dennis
    Dick Donald Douglas Ed Eddie Edgar Edmund Edward Edwin Eric Ernest Ethan Eugene Ezra Felix Francis
    Frank Fred Freddy Frederick Gabriel Geoffrey George Gerald Gilbert Godfrey Gordon Gregory Guy Hans
    Harold Harry Henry Herbert Horace Howard Hugh Ian Isaac Ivan Jack Jacob Jake James Jason Jasper Jeff
    Jeremy Jerry Jim Jimmy Joe John Johnny Jonathan Joseph Joshua Juan Julian Keith Kenneth Kevin Larry
    Laurence Lawrence Leo Leonard Lewis Liam Louis Luke Marcus Mark Martin Matt Matthew Maurice Max
    Michael Mike Nathan Nathaniel Ned Nicholas Nick Noah Oliver Omar Oscar Owen Patrick Paul Percy Pete
    Peter Phil Philip Pierre Ralph Raymond Reggie Reginald Richard Rob Robert Roger Ronald Rupert Ryan
    Samuel Scott Sean Sebastian Silas Simon Stephen Steve Ted Teddy Theodore Thomas Tim Timothy Tom Tommy
    Tony Victor Vincent Walter Will William Willie""",
)
_SHORT_FORMS = """Elizabeth Eliza Liz Lizzy Lizzie Bess Bessie Beth Betsy Betty; Margaret Maggie Meg Madge
    Peggy; Catherine Kate Kitty Cathy Katie; Katherine Kate Kitty Kathy Katie; Mary Molly Polly; Sarah
    Sally; Rebecca Becky; Dorothy Dolly Dot; Eleanor Nell Nellie Nora; Susan Sue Susie; Anne Annie Nan;
    Ann Annie Nan; William Will Willie Bill Billy; Robert Rob Bob Bobby; Richard Dick Rick; Thomas Tom
    Tommy; John Jack Johnny; James Jim Jimmy Jem Jamie; Edward Ned Ted Teddy Ed Eddie; Henry Harry Hal;
    Charles Charlie Charley; Joseph Joe; Francis Frank; Michael Mike; Nicholas Nick; Anthony Tony; David
    Dave; Jacob Jake"""
_FULL_FORMS = {(full, short) for full, *shorts in map(str.split, _SHORT_FORMS.split(";")) for short in shorts}


def gender_of_name(word: str) -> tuple[Gender | None, int]:
    """With how many pronouns the guess is worth."""
    if word in GIVEN_NAMES:
        return GIVEN_NAMES[word], 6
    return ("female", 2) if word.endswith(("a", "ette", "elle")) else (None, 0)


def is_short_for(short: str, full: str) -> bool:
    """`Lizzy` by the table; `Sam` and `Sammy` by how they begin."""
    stem = short if short in GIVEN_NAMES else short.removesuffix("y").removesuffix("ie")
    stem = stem[:-1] if stem != short and stem[-2:] == stem[-1:] * 2 else stem
    return full not in (short, f"{short}s", f"{short}es") and (
        (full, short) in _FULL_FORMS or (len(stem) > 2 and full.startswith(stem))
    )
