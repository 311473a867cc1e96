"""The English words that show who speaks."""

from __future__ import annotations

from pipeline.books.characters.records import Gender


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def gendered(*, female: str, male: str, either: str = "") -> dict[str, Gender | None]:
    groups: dict[Gender | None, str] = {"female": female, "male": male, None: either}
    return {word: gender for gender, words in groups.items() for word in words.split()}


TITLES = gendered(
    female="""Mrs Miss Ms Lady Madame Madam Mme Mademoiselle Mlle Aunt Auntie Dame Queen Princess Duchess
    Countess Baroness Marchioness Sister Mother Granny Grandma Frau Fräulein Signora Signorina Señora
    Señorita Doña Mistress Widow""",
    male="""Mr Mister Sir Lord Master Monsieur M Uncle King Prince Duke Count Baron Earl Marquis Brother
    Father Grandpa Herr Signor Señor Don Squire""",
    either="""Dr Doctor Professor Prof Captain Capt Colonel Col Major General Admiral Lieutenant Sergeant
    Inspector Detective Constable Officer Agent Commander Judge Senator President Reverend Rev Nurse
    Cousin""",
)
SHORT_TITLES = _words("Mr Mrs Ms Mme Mlle M Dr Prof Capt Col Rev St")
WIVES = _words("Mrs Madame Madam Mme Frau Signora Señora Lady Countess Duchess Baroness")
MAIDENS = _words("Miss Mademoiselle Mlle Fräulein Signorina Señorita")
RANKS = {"Dr": "Doctor", "Capt": "Captain", "Col": "Colonel", "Prof": "Professor"} | {
    title: title for title in _words("Doctor Captain Colonel Professor Major General Admiral Sir Lord")
}
"""Two people of one surname with different ones are not the same."""
PARTICLES = _words("de du des la le van von der den di da del al el bin")

PEOPLE = gendered(
    female="""woman lady girl mother mamma mama mum mom ma wife sister daughter aunt auntie niece
    grandmother granny grandma widow madam madame ma'am ma’am miss missus mistress hostess landlady maid
    housekeeper ladyship matron queen princess duchess countess waitress nanny mummy lass governess""",
    male="""man gentleman boy father papa dad daddy pa husband brother son uncle nephew grandfather
    grandpa sir mister monsieur master host landlord cabman barman coachman postman vicar fellow lad youth
    chap lordship lord king prince duke count waiter butler footman policeman clergyman priest""",
    either="""child friend companion cousin visitor guest stranger other former latter voice dear dearest
    love darling honey doctor""",
)

KIN = _words("nanny nurse cook mamma mama mum mom mummy papa dad daddy granny grandma grandpa")
"""They may serve as names, in small letters too."""
ANYBODY = _words(
    """man woman girl boy lady gentleman fellow person child youth lad other former latter voice one first
    second third last elder younger mother father son daughter husband wife brother sister friend
    companion people men women others crowd rest two"""
)
"""After `the`, these are likelier to stand for a character than to be all that one is called."""

_REGULAR = """acknowledge add admit advise affirm agree announce answer apologise apologize argue ask
    assent assert assure babble bark bawl beg bellow blurt boast breathe call chatter chime chuckle coax
    command comment complain concede conclude confess confide confirm continue correct counter croak
    declare demand drawl echo ejaculate enquire entreat exclaim explain expostulate falter gasp giggle
    groan growl grumble grunt hiss howl implore inform inquire insist interject interpose interrupt jeer
    lament laugh moan mumble murmur muse mutter object observe offer order pant persist plead proceed
    promise prompt pronounce propose protest pursue question reason recommence reflect reiterate rejoin
    remark remind remonstrate repeat respond resume retort return roar scoff scold scream screech shout
    shriek sigh snarl sneer sniff snort soothe splutter squeak squeal stammer state stutter suggest tease
    thunder urge utter venture volunteer vociferate wail warn whimper whine whisper wonder yawn yell"""
SPEECH_VERBS = _words(
    """said says say saying cried cries replied replies queried began begins told tells spoke thought thinks
    ask answer reply exclaim cry calling crying adding asking exclaiming shouting accosted addressed
    quoth sang snapped snaps sobbed begged admitted went goes put broke burst read wrote"""
) | {form for verb in _REGULAR.split() for form in (verb.removesuffix("e") + "ed", verb + "s")}
NEEDS_PARTICLE = _words("went goes put broke burst")
"""As in `went on` and `broke in`."""
HERALDS = _words("interposed interrupted began continued resumed proceeded went broke stammered spoke")
"""A short sentence with one of these brings on its subject's speech."""
HUMAN_VERBS = SPEECH_VERBS - NEEDS_PARTICLE | _words(
    """smiled nodded shrugged frowned blushed sat knew felt glanced stared shook paused hesitated listened
    walked grinned smiles nods shrugs frowns"""
)
AUXILIARIES = _words("had has would was is then now soon only again at last length once also still just")
PREPOSITIONS = _words(
    """to at of with for on upon from by in into towards toward about after before behind beside between
    over under near than like against without round around through"""
)
NOT_NAMES = PREPOSITIONS | _words(
    """i a an the he she it we you they his her its my our your their him me them this that these those
    there here and but or nor so yet if as when while then now though although because since until what
    which who whom whose why how where oh ah o yes no not well all some any one each every both another
    someone somebody everyone everybody nobody none nothing something anyone dear poor good god heaven
    heavens christ jove chapter do did is was are were have had let come look please thanks sorry hello hi
    hey okay ok presently suddenly finally meanwhile however still just perhaps thus english french german
    italian american january february july september october november december"""
)

PRONOUNS = gendered(female="she her herself", male="he him his himself")
