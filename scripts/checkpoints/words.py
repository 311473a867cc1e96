"""Common English words: the random checkpoints' vocabulary, and so the benchmark's."""

WORDS = tuple(
    """
    the of and to a in that it was he she they we you I his her their our my is are were be been had has have
    do did not no but or if as at by for from on with without into over under after before between through
    this these those there here when where while who which what why how all any each every some many much
    more most few little one two three four five ten first last next other same own such only very so too
    again always never often still soon now then once today will would could should might must can said
    asked told spoke speak say called heard saw looked found knew thought felt made took gave came went
    left stood sat walked ran turned opened closed kept held brought carried began waited watched wrote read
    lived followed remembered answered man woman child friend mother father brother sister stranger captain
    doctor people voice hand eyes face heart name word letter book story question answer house door window
    room table garden road street town village river sea ship island hill forest field bridge stone fire
    water light rain wind snow sun moon morning evening night day week year winter summer time world way
    work home music bread good great small old young new long short high low dark bright cold warm quiet
    slow quick strange happy tired white green early late far near away back down up out slowly softly
    together almost perhaps nothing something hello test please thank yes
    """.split()  # noqa: SIM905
)
