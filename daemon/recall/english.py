"""The irregular forms that a stemmer leaves alone: "why did we choose" has to find "chose"."""

_IRREGULAR = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten, fall fell fallen,
feel felt, find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten,
give gave given, go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
keep kept, know knew known, lead led, lose lost, make made, mean meant, meet met, pay paid, ride rode ridden,
run ran, say said, see saw seen, sell sold, send sent, show shown, sing sang sung, sleep slept,
speak spoke spoken, spend spent, steal stole stolen, swim swam, take took taken, teach taught, tell told,
think thought, throw threw thrown, understand understood, wear wore worn, write wrote written,
rewrite rewrote rewritten, overwrite overwrote overwritten, override overrode overridden, rebuild rebuilt,
child children, woman women, man men, person people, index indices
"""
BASE_FORMS = {form: group.split()[0] for group in _IRREGULAR.split(",") for form in group.split()[1:]}
